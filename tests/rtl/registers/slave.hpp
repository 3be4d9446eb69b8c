// An AXI4-Lite slave that is as awkward as it is told to be, and holds its master to AXI's rules.
#pragma once

#include <map>
#include <optional>
#include <ostream>
#include <vector>

#include "rtl/circuits.hpp"

namespace fpgacm::board {

struct Access {
  bool is_write = false;
  std::uint32_t address = 0;
  std::uint32_t data = 0;

  friend bool operator==(const Access&, const Access&) = default;
  friend std::ostream& operator<<(std::ostream& out, const Access& access) {
    return out << (access.is_write ? "write " : "read ") << access.address << ": " << access.data;
  }
};

class Slave {
 public:
  Slave(const Circuit& circuit, std::uint64_t seed) : circuit_(circuit), dice_(seed) {}

  /// Once ahead of each cycle. The master's outputs are registers, so they need not settle first.
  void step();
  /// Each READ gives a new word, as a FIFO would. This is the one after so many accesses.
  static std::uint32_t word_at(std::size_t accesses) {
    return static_cast<std::uint32_t>(accesses + 1) * 0x9e37'79b9;
  }

  std::vector<Access> log;
  unsigned waits = 0;  ///< The chance in 100 that a channel waits another cycle.
  std::optional<std::uint32_t> errs_at;
  /// With this it is plain memory, and no FIFO.
  std::optional<std::map<std::uint32_t, std::uint32_t>> memory;
  bool takes_nothing = false;
  bool answers_nothing = false;

 private:
  /// AW, W or AR.
  struct Request {
    Pin valid, ready, value;
    std::optional<std::uint32_t> offered{}, taken{};
  };
  /// B or R.
  struct Response {
    Pin valid, ready, code;
    std::optional<Access> owed{};
    bool is_offered = false;
  };

  [[nodiscard]] Pin pin(const std::string& name) const { return circuit_["m_axil_" + name]; }
  void take(Request& request);
  void answer(Response& response);

  const Circuit& circuit_;
  Dice dice_;
  Request aw_{pin("awvalid"), pin("awready"), pin("awaddr")};
  Request w_{pin("wvalid"), pin("wready"), pin("wdata")};
  Request ar_{pin("arvalid"), pin("arready"), pin("araddr")};
  Response b_{pin("bvalid"), pin("bready"), pin("bresp")};
  Response r_{pin("rvalid"), pin("rready"), pin("rresp")};
  Pin rdata_ = pin("rdata"), wstrb_ = pin("wstrb");
  std::uint32_t last_read_ = 0;
};

}  // namespace fpgacm::board
