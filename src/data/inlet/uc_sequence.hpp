// Tells from UC's PSNs what an adapter keeps to itself: that packets were lost, or came twice.
#pragma once

#include <array>
#include <cstdint>

#include "fpga_ref/data/rules.hpp"
#include "judge/crc32.hpp"

namespace fpgacm::data {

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

  static std::uint32_t digest_of(const mad::Packet& packet) {
    const auto start =
        static_cast<std::uint32_t>(packet.reth.virtual_address) ^ packet.immediate.data;
    return judge::fast_crc32(start, packet.payload.data(), packet.payload.size());
  }

  Psn expected_;
  std::uint64_t span_ = 0;  ///< How many PSNs lie behind it.
  std::uint64_t skipped_ = 0;
  std::array<Seen, 256> seen_{};
};

}  // namespace fpgacm::data
