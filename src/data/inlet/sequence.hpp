// Tells from a board's PSNs what an adapter keeps to itself.
#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <utility>
#include <vector>

#include "fpga_ref/data/rules.hpp"
#include "judge/crc32.hpp"
#include "mad/timing.hpp"

namespace fpgacm::data {

inline std::uint32_t digest_of(const mad::Packet& packet) {
  const auto start =
      static_cast<std::uint32_t>(packet.reth.virtual_address) ^ packet.immediate.data;
  return judge::fast_crc32(start, packet.payload.data(), packet.payload.size());
}

/// That packets were lost, or came twice.
class UcSequence {
 public:
  enum class Order : std::uint8_t { kNext, kAfterLoss, kOld };

  explicit UcSequence(Psn first) : expected_(first) {}

  Order take(const mad::Packet& packet) {
    const Psn psn = packet.bth.psn;
    const Seen now{psn.value, digest_of(packet)};
    Seen& before = seen_[psn.value % seen_.size()];
    const std::uint32_t behind = ref::distance(psn, expected_);
    // One that was skipped is in a gap already. A PSN that comes again with other bytes is of a
    // board that has started anew.
    const bool is_recent = behind > 0 && behind <= std::min<std::uint64_t>(seen_.size(), span_);
    if (is_recent && (before.psn != now.psn || before.digest == now.digest)) return Order::kOld;
    before = now;
    skipped_ += is_recent ? 0 : ref::distance(expected_, psn);
    span_ = is_recent ? 1 : span_ + ref::distance(expected_, psn) + 1;
    expected_ = ref::plus(psn, 1);
    return behind == 0 ? Order::kNext : Order::kAfterLoss;
  }

  [[nodiscard]] std::uint64_t skipped() const { return skipped_; }

 private:
  struct Seen {
    std::uint32_t psn = UINT32_MAX;
    std::uint32_t digest = 0;
  };

  Psn expected_;
  std::uint64_t span_ = 0;  ///< How many PSNs lie behind it.
  std::uint64_t skipped_ = 0;
  std::array<Seen, 256> seen_{};
};

/// That what the queue pair takes for a resend is none, or that the board has spent its retries.
class RcSequence {
 public:
  void note_taken(const mad::Packet& packet) {
    digests_[packet.bth.psn.value % kRemembered] = digest_of(packet);
    latest_ = packet.bth.psn;
    ++taken_;
    went_on_ = true;
  }

  /// For a packet whose PSN is behind. False if it is no copy of one that was taken.
  bool take_resend(const mad::Packet& packet, Psn expected) {
    const Psn psn = packet.bth.psn;
    if (!ref::is_before(std::exchange(latest_, psn), psn)) {
      retries_ = std::exchange(retried_, psn) == psn ? retries_ + 1 : 1;
      went_back_ = true;
    }
    return ref::distance(psn, expected) <= std::min<std::uint64_t>(taken_, kRemembered) &&
           digests_[psn.value % kRemembered] == digest_of(packet);
  }

  /// After each batch, when our ACK goes. A board's last retry can end in new packets, so only
  /// those of a later batch show that it has heard.
  void look(Time now) {
    if (went_on_) went_on_at_ = now;
    if (went_on_ && !went_back_) retries_ = 0;
    went_on_ = went_back_ = false;
  }

  [[nodiscard]] Time went_on_at() const { return went_on_at_; }
  [[nodiscard]] bool has_spent_retries() const { return retries_ >= kMostRetries; }

 private:
  /// More packets than any board keeps for resending.
  static constexpr std::size_t kRemembered = 1 << 16;
  static constexpr unsigned kMostRetries = 7;

  std::vector<std::uint32_t> digests_ = std::vector<std::uint32_t>(kRemembered);
  std::uint64_t taken_ = 0;
  Psn latest_;
  Psn retried_;
  unsigned retries_ = 0;
  bool went_back_ = false;
  bool went_on_ = false;
  Time went_on_at_{};
};

}  // namespace fpgacm::data
