#include "cli/boards/holoscan_board.hpp"

namespace fpgacm::test {

Udp HoloscanBridge::answer(const Udp& request) {
  const std::string& bytes = request.payload;
  address_ = request.to;
  if (bytes.size() == 14 && bytes.starts_with("\x04\x01"))
    registers[number_at(bytes, 6, 4)] = number_at(bytes, 10, 4);
  return {request.to, request.to_port, request.from, request.from_port,
          "\x84" + bytes.substr(1, 9) + big_endian(0, 4) + bytes.substr(2, 2) + big_endian(0, 2)};
}

std::vector<Udp> HoloscanBridge::send_frame(const std::string& frame) {
  const auto sensor = [&](std::uint32_t offset) { return registers.at(0x1000 + offset); };
  const std::size_t payload = std::size_t{registers.at(0x02000304)} * 128;
  const std::uint32_t page = frames_ % (sensor(0x14) + 1);
  const std::uint64_t start =
      (std::uint64_t{sensor(0xc)} << 32U | sensor(8)) + std::uint64_t{page} * sensor(0x10) * 128;
  std::vector<Udp> packets;
  const auto write = [&](std::size_t at, const std::string& immediate, const std::string& data) {
    const std::string bytes = bth(immediate.empty() ? 0x2a : 0x2b, sensor(0), psn_++) +
                              reth(start + at, sensor(4), data.size()) + immediate + data;
    packets.push_back(with_icrc({address_, static_cast<std::uint16_t>(registers.at(kSourcePort)),
                                 sensor(0x28), static_cast<std::uint16_t>(sensor(0x2c)), bytes},
                                0));
  };
  const std::size_t size = sensor(0x18);
  for (std::size_t at = 0; at < size; at += payload) write(at, "", frame.substr(at, payload));
  std::string metadata =
      big_endian(psn_, 8) + std::string(16, '\0') + big_endian(size, 8) + big_endian(frames_++, 4);
  metadata.resize(128);
  write((size + 127) / 128 * 128, big_endian(psn_ << 12U | page, 4), metadata);
  return packets;
}

}  // namespace fpgacm::test
