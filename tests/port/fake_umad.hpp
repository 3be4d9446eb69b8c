// Stands in for libibumad in this test program, and fails as the library and the kernel do.
#pragma once

#include <infiniband/umad.h>
#include <infiniband/verbs.h>

#include <cstdint>
#include <deque>
#include <vector>

namespace fpgacm::test {

struct FakeUmad {
  struct Agent {
    int mgmt_class = 0;
    int rmpp_version = 0;
    bool takes_sends = false;
  };
  struct Message {
    std::vector<std::uint8_t> bytes;
    ib_mad_addr_t address{};
    std::uint32_t status = 0;
    int agent = 0;
    int timeout_ms = 0;
    int retries = 0;
  };

  FakeUmad();
  FakeUmad(const FakeUmad&) = delete;
  FakeUmad& operator=(const FakeUmad&) = delete;
  ~FakeUmad();

  // One adapter, "fake0", with two ports: the first has no link, and the second has LID 8.
  bool has_adapter = true;
  std::vector<umad_port_t> ports;
  std::vector<std::uint16_t> pkeys{0x7fff, 0, 0x8001, 0xffff};
  ibv_port_attr verbs_port{.active_mtu = IBV_MTU_4096};  ///< What libibverbs says of either.

  int open_error = 0;
  int read_error = 0;
  bool ib_cm_loaded = false;
  int busy_sends = 0;  ///< How many of the next sends find their TID in use.

  int open_ports = 0;
  bool issm_asked_for = false;
  std::vector<Agent> agents;
  std::vector<Message> sent;
  std::deque<Message> incoming;
};

}  // namespace fpgacm::test
