// A stand-in for the Holoscan Sensor Bridge at its commit 1a1febe.
#pragma once

#include <map>
#include <vector>

#include "cli/boards/wire.hpp"

namespace fpgacm::test {

class HoloscanBridge {
 public:
  static constexpr std::uint16_t kControlPort = 8192;
  static constexpr std::uint32_t kSourcePort = 0x02000308;
  static constexpr std::uint32_t kSensorMask = 0x0200030c;

  /// Of a register write.
  Udp answer(const Udp& request);
  /// The packets of the next frame, with their ICRCs. Each is a WRITE ONLY on UC.
  std::vector<Udp> send_frame(const std::string& frame);

  std::map<std::uint32_t, std::uint32_t> registers;

 private:
  std::uint32_t address_ = 0;
  std::uint32_t psn_ = 0;
  std::uint32_t frames_ = 0;
};

}  // namespace fpgacm::test
