// A host and a reference FPGA on the embedded fabric.
#pragma once

#include <gmock/gmock.h>

#include <string>

#include <fpgacm/embedded.hpp>

#include "fake_verbs/drivers.hpp"
#include "host/api/access.hpp"
#include "mad/cm_codec.hpp"
#include "port/fabric/fabric.hpp"
#include "support/must.hpp"
#include "support/printers.hpp"

namespace fpgacm {

using namespace std::chrono_literals;
using test::must;
using testing::HasSubstr;

inline constexpr Guid kPc{0x0002c90300000010};
inline constexpr Guid kOtherPc{0x0002c90300000020};
inline constexpr Guid kBoard{0x0002c90300a1b2c3};
inline const ConnectOptions kConnectNoQp{.qp = {.handshake_only = true}};
inline const AcceptOptions kAcceptNoQp{.qp = {.handshake_only = true}};

inline std::uint64_t count(const Host& host, const std::string& name) {
  for (const Counter& counter : host.counters()) {
    if (counter.name == name) return counter.value;
  }
  throw std::runtime_error("no counter " + name);
}

/// In a program that links tests/fake_verbs, its hosts may have adapters.
class Subnet : public EmbeddedFabric {
 public:
  static inline const fake::Driver* driver = nullptr;
  static inline Result<Host> (*add_host_with)(EmbeddedFabric&, const fake::Driver&, Guid,
                                              const HostOptions&) = nullptr;

  // NOLINTNEXTLINE(*-shadowing-base-method): so that the tests read as a user's program does.
  Result<Host> add_host(Guid guid, const HostOptions& options = {}) {
    if (driver == nullptr) return EmbeddedFabric::add_host(guid, options);
    return add_host_with(*this, *driver, guid, options);
  }
};

class Bench : public testing::Test {
 protected:
  Bench() { must(embedded.add_device(kBoard)); }

  Result<Connection> connect(const Peer& peer = kBoard, ServiceId service = kDefaultService) {
    return pc.connect(peer, service, options);
  }

  Subnet embedded;
  fabric::Fabric& wire = host::Access::fabric(embedded);
  Host pc = must(embedded.add_host(kPc));
  ConnectOptions options = kConnectNoQp;
};

}  // namespace fpgacm
