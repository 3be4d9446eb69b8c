// fpgacm_endpoint with a host on its wire. The host is a few lines of its own, which drop and
// delay packets at will. `explain`'s rules judge all that the endpoint sends.
#pragma once

#include <deque>
#include <functional>
#include <optional>

#include "mad/buffer_record.hpp"
#include "mad/chunk_header.hpp"
#include "mad/cm_codec.hpp"
#include "mad/frame.hpp"
#include "rtl/circuits.hpp"
#include "tools/trace/flows/flow.hpp"

namespace fpgacm::board {

struct Offer {
  QpType type = QpType::kRc;
  Mtu mtu = Mtu::k1024;
  std::uint8_t slot_shift = 13;
  std::uint32_t slots = 9;
  std::uint8_t retries = 7;
  std::uint8_t stream_version = mad::kStreamVersion;
  bool takes_flags = true;
  bool confirms = true;
  std::uint8_t traffic_class = 0;
  bool free_running = false;
};

/// With an 802.1Q tag that holds `control`: a priority in its top three bits, and a VLAN in its
/// low 12.
Buffer tagged(Buffer frame, unsigned control);

class Host {
 public:
  static constexpr std::uint64_t kBoardMac = 0x0200'0000'0007;
  static constexpr std::uint32_t kBoardIp = 0xc000'0207;

  Host(const std::string& circuit, std::uint64_t seed);

  /// Runs until `done`, and returns false if that takes too long.
  bool run_until(const std::function<bool()>& done, std::uint64_t most_cycles = 3'000'000);
  void run(std::uint64_t count) {
    run_until([] { return false; }, count);
  }
  void reset();

  /// False if the board refuses.
  bool connect(const Offer& offer = {});
  /// Sends the RTU, which also answers the CM's probe.
  void confirm();
  void disconnect();
  void send(const mad::Packet& packet) { rx.frames.push_back({frame_of(packet)}); }
  void answer(std::uint8_t syndrome, std::uint32_t psn);
  [[nodiscard]] std::uint32_t expected() const { return expected_; }
  void probe();
  /// Credits the oldest chunks that it holds.
  void give_back(std::size_t count);
  [[nodiscard]] std::size_t held_chunks() const { return held_.size(); }
  [[nodiscard]] std::uint64_t held_bytes() const;
  [[nodiscard]] std::uint64_t ring_size() const {
    return std::uint64_t{offer_.slots} << offer_.slot_shift;
  }
  /// The longest chunk would not fit.
  [[nodiscard]] bool is_full() const { return used_ - credited_ + slot_size_ > ring_size(); }
  [[nodiscard]] Buffer frame_of(mad::Packet packet) const;
  /// Of the board's messages so far, the last of that kind.
  template <class Message>
  std::optional<Message> last() const {
    std::optional<Message> latest;
    for (const auto& each : mads_) {
      if (mad::cm_attribute(each) == Message::kAttribute) latest = mad::decode_cm<Message>(each);
    }
    return latest;
  }
  [[nodiscard]] std::uint64_t operator[](const char* port) const { return board[port].get(); }

  Dice dice;
  Circuit board;
  StreamIn rx{board, "rx"};
  StreamIn source{board, "s"};
  StreamOut tx{board, "tx"};
  std::uint64_t cycles = 0;

  // Each is a chance in 100.
  unsigned stalls = 0, source_pauses = 0, losses = 0, not_ready = 0;
  bool gives_credit = true;
  /// Of the tags on our packets, and so on the board's.
  std::optional<unsigned> priority;
  std::function<void(const Buffer&)> on_frame;  ///< Sees all that the board sends.

  mad::BufferRecord announcement;
  Buffer received;  ///< With zeros where some were lost or dropped.
  std::vector<mad::ChunkHeader> reports;
  std::size_t lost_bytes = 0;
  bool has_ended = false;
  std::vector<Buffer> other_frames;
  judge::Findings found;

 private:
  struct Held {
    std::uint64_t size;
    std::uint64_t span;  ///< With what it leaves unused of the ring.
  };

  template <class Message>
  void send_cm(const Message& message);
  void run_cycle();
  void take(const Buffer& bytes);
  void take_request(const mad::Packet& packet);
  void store(const mad::Packet& packet);
  void take_send(Bytes payload);
  void skip_to(std::uint64_t offset);
  void take_chunk(std::uint32_t number);
  void hold_chunk();
  void send_empty(std::optional<std::uint32_t> immediate);
  [[nodiscard]] bool is_packed() const { return (announcement.flags() & 1U) != 0; }

  bool is_infiniband_;
  Pin now_ = board["now"];
  std::vector<mad::Mad> mads_;
  Offer offer_;
  mad::Req req_;
  mad::Rep rep_;
  std::optional<trace::Flow> flow_;
  std::uint32_t expected_ = 0, next_psn_ = 0, chunks_ = 0;
  bool has_asked_ = false;
  Buffer chunk_;
  std::uint64_t slot_size_ = 0, used_ = 0, credited_ = 0;  // In bytes.
  std::deque<Held> held_;
};

}  // namespace fpgacm::board
