// The device's registers: a window of plain memory, with all that the core borrows to serve it.
#pragma once

#include <cstddef>
#include <cstdint>
#include <cstdlib>
#include <memory>
#include <optional>
#include <vector>

#include <fpgacm/error.hpp>

#include "fpga_ref/control/registers.hpp"

namespace fpgacm::device {

class RegisterMemory {
 public:
  static constexpr std::size_t kHosts = 16;
  static constexpr std::uint8_t kReadShift = 15;

  /// `cm` is from `ref::Registers::cm_config`. The window starts as zeros.
  static Result<std::unique_ptr<RegisterMemory>> create(const ref::Config& cm, std::size_t size,
                                                        std::optional<std::uint64_t> key);
  ref::Registers& core() { return *core_; }

 private:
  std::unique_ptr<void, void (*)(void*)> window_{nullptr, std::free};
  std::vector<ref::Slot> slots_{kHosts};
  std::vector<ref::RegisterChannel> channels_{kHosts};
  std::vector<std::uint8_t> kept_ = std::vector<std::uint8_t>(kHosts << kReadShift);
  std::optional<ref::Registers> core_;
};

}  // namespace fpgacm::device
