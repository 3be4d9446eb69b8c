// A board's requests and a host's answers, packet by packet. PSNs count from the first.
#pragma once

#include <gmock/gmock.h>

#include "text/format.hpp"
#include "tools/evidence/capture.hpp"
#include "tools/explain/transfer.hpp"

namespace fpgacm::test {

class Dialogue {
 public:
  static constexpr std::uint8_t kSendFirst = 0x00;
  static constexpr std::uint8_t kSendMiddle = 0x01;
  static constexpr std::uint8_t kSend = 0x04;
  static constexpr std::uint8_t kWrite = 0x0a;
  static constexpr std::uint8_t kRead = 0x0c;
  static constexpr std::uint8_t kUcWrite = 0x2a;

  explicit Dialogue(const Scene& scene) : trace(Transfer{scene, {8}}.run()) {
    answer = trace.packets.back();
    trace.packets.pop_back();
    request = trace.packets.back();
    trace.packets.pop_back();
    now_ = answer.time;
  }

  /// Returns the frame.
  std::size_t send(int psn, std::uint8_t opcode = kWrite, std::uint32_t size = 8) {
    EditedPacket& sent = add(request, psn, opcode);
    sent.packet.reth.dma_length = size;
    sent.payload.assign(opcode == kRead ? 0 : size, 0x5a);
    return trace.packets.size();
  }
  std::size_t reply(int psn, std::uint8_t syndrome = 0x1f) {
    add(answer, psn, 0x11).packet.aeth.syndrome = syndrome;
    return trace.packets.size();
  }
  void respond(int psn, std::uint8_t opcode = 0x10, std::size_t size = 8) {
    add(answer, psn, opcode).payload.resize(size);
  }
  void exchange(int psn) {
    send(psn);
    reply(psn);
  }
  void wait(int milliseconds) { now_ += std::chrono::milliseconds{milliseconds}; }
  /// Something else, later, shows that the capture went on.
  void end_later() {
    wait(3000);
    add(answer, 0, 0x81).payload.resize(16);
  }

  [[nodiscard]] Psn psn(int count) const {
    return Psn{(request.packet.bth.psn.value + static_cast<std::uint32_t>(count)) & Psn::kMax};
  }
  [[nodiscard]] Verdict explained() const { return Capture{trace}.explained(); }

  EditedTrace trace;
  EditedPacket request;  ///< What the next ones are made from.
  EditedPacket answer;

 private:
  EditedPacket& add(EditedPacket each, int count, std::uint8_t opcode) {
    each.time = now_ += std::chrono::microseconds{100};
    each.packet.bth.psn = psn(count);
    each.packet.bth.opcode = opcode;
    return trace.packets.emplace_back(std::move(each));
  }

  Time now_{};
};

/// On each network, with and without a handshake, with PSNs that wrap and that do not.
inline std::vector<Scene> all_scenes() {
  std::vector<Scene> scenes(12);
  for (std::uint64_t seed = 0; seed < scenes.size(); ++seed)
    scenes[seed] = {static_cast<Network>(seed % 3), seed < 6, seed};
  return scenes;
}

/// A verdict that has the finding, such as "fault bad_icrc", at that frame and with those words.
inline auto says(std::string_view finding, std::size_t frame, const std::string& words = "") {
  return testing::Property(&Verdict::lines,
                           testing::Contains(testing::AllOf(
                               testing::StartsWith(fmt::format("{}: frame {},", finding, frame)),
                               testing::HasSubstr(words))));
}

inline auto never_says(const std::string& words) {
  return testing::Property(&Verdict::lines, testing::Each(testing::Not(testing::HasSubstr(words))));
}

inline auto has_no_fault() {
  return testing::Property(&Verdict::lines, testing::Each(testing::StartsWith("note")));
}

}  // namespace fpgacm::test
