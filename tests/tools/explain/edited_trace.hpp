// A healthy capture that a test changes in one place, and what the explainer makes of it.
#pragma once

#include <gtest/gtest.h>

#include <string>
#include <vector>

#include "mad/cm_codec.hpp"
#include "mad/frame.hpp"
#include "support/traces.hpp"
#include "tools/explain/explainer.hpp"
#include "tools/explain/report/words.hpp"

namespace fpgacm::test {

struct EditedPacket {
  Time time{};
  mad::Packet packet;  ///< As its receiver sees it.
  std::vector<std::uint8_t> payload;

  template <class Format, class Edit>
  void edit(Edit change, std::size_t offset = mad::Header::kSize) {
    auto decoded = mad::decode_at<Format>(payload, offset);
    change(decoded);
    ASSERT_TRUE(mad::encode_at(decoded, payload, offset));
  }
  template <class Format>
  [[nodiscard]] Format as() const {
    return mad::decode_at<Format>(payload, mad::Header::kSize);
  }
  /// The same addresses, with another CM message.
  template <class Format>
  [[nodiscard]] EditedPacket with(const Format& body) const {
    mad::Mad mad{};
    EXPECT_TRUE(mad::encode_cm(body, 1, mad));
    return {time, packet, {mad.begin(), mad.end()}};
  }
};

struct EditedTrace {
  explicit EditedTrace(const std::filesystem::path& file) {
    for (const CapturedFrame& captured : read_frames(linux_traces() / file)) {
      const auto frame = mad::decode_frame(captured.link, captured.bytes);
      if (!frame) continue;
      const Bytes payload = frame->packet.payload;
      packets.push_back({captured.time, frame->packet, {payload.begin(), payload.end()}});
      link = captured.link;
    }
  }

  /// From 1, as findings count.
  EditedPacket& operator[](std::size_t frame) { return packets.at(frame - 1); }
  void keep(const std::vector<std::size_t>& frames) {
    std::vector<EditedPacket> kept;
    kept.reserve(frames.size());
    for (const std::size_t frame : frames) kept.push_back((*this)[frame]);
    packets = kept;
  }
  /// As hex text of MADs has it: no times, no addresses, no data.
  void strip() {
    std::erase_if(packets, [](const EditedPacket& each) { return !is_management(each.packet); });
    for (EditedPacket& each : packets) each.packet.path = {};
    link.reset();
  }

  [[nodiscard]] trace::Message message(std::size_t index) const {
    trace::Message message{.frame = index + 1, .link = link, .packet = packets[index].packet};
    if (link) message.icrc = trace::Icrc::kOk;
    message.packet.payload = packets[index].payload;
    if (link) message.time = packets[index].time - packets[0].time;
    return message;
  }

  [[nodiscard]] std::vector<trace::Story> stories() const {
    std::vector<trace::Story> all;
    trace::Explainer explainer{[&](const trace::Story& story) { all.push_back(story); }};
    for (std::size_t i = 0; i < packets.size(); ++i) explainer.feed(message(i));
    explainer.finish();
    return all;
  }

  /// Each finding as "fault code: frame 3, field".
  [[nodiscard]] std::vector<std::string> findings() const {
    std::vector<std::string> all;
    for (const trace::Story& story : stories()) {
      for (trace::Finding finding : story.findings) {
        EXPECT_FALSE(finding.cause.empty() || finding.fix.empty()) << finding.code;
        finding.count = 1;
        all.push_back(trace::heading_of(finding));
      }
    }
    return all;
  }

  [[nodiscard]] std::string words() const {
    std::string all;
    for (const trace::Story& story : stories()) {
      for (const trace::Finding& each : story.findings) all += each.cause + '\n' + each.fix + '\n';
      all += verdict_of(story) + '\n';
    }
    return all;
  }

  std::vector<EditedPacket> packets;
  std::optional<mad::Link> link;
};

}  // namespace fpgacm::test
