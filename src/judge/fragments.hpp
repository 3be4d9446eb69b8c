// The rules about a stream of frames: each chunk is a row of whole fragments, whose counts go on.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>

#include "judge/finding.hpp"
#include "mad/fragment_header.hpp"
#include "mad/packet.hpp"

namespace fpgacm::judge {

constexpr bool is_fragment(const mad::FragmentHeader& header) {
  return header.magic == mad::kFragmentMagic && header.align_shift >= mad::kLeastAlignShift &&
         header.align_shift <= mad::kMostAlignShift;
}
std::string why_no_fragment(const mad::FragmentHeader& header);

/// An empty fragment can still end a frame, for a source that learns late where its frames end.
constexpr bool only_counts(const mad::FragmentHeader& header) {
  return header.length == 0 && !(header.is_last && header.offset > 0);
}

/// Of how far a fragment's `number` is beyond the one that is due, and its `dropped` beyond the
/// last.
constexpr bool counts_go_back(std::uint32_t skipped, std::uint32_t dropped) {
  return dropped > skipped || static_cast<std::int32_t>(skipped - dropped) < 0;
}

/// Follows the fragments through a sender's packets. Where one is missing it goes on at the next
/// chunk, and it passes over those that come again or late.
class Fragments {
 public:
  /// Empty unless the private data has a stream's record that announces frames.
  static std::optional<Fragments> announced_in(Bytes consumer_data);

  /// Each request packet that is whole.
  void take(const mad::Packet& packet, std::uint64_t frame, Findings& found);
  [[nodiscard]] std::uint64_t count() const { return count_; }

 private:
  void walk(Bytes payload, std::uint64_t frame, Findings& found);
  void take_header(std::uint64_t frame, Findings& found);
  void check_counts(const mad::FragmentHeader& header, std::uint64_t frame, Findings& found);
  void check_room(std::uint64_t size, std::uint64_t frame, Findings& found);

  std::size_t first_at_ = 0;  ///< Behind the chunk's header, if it has one.
  std::optional<Psn> next_psn_;
  // In bytes of the chunk.
  std::uint64_t size_ = 0;  ///< 0 while none is followed.
  std::uint64_t seen_ = 0;
  std::uint64_t header_at_ = 0;
  mad::Octets<mad::FragmentHeader::kSize> header_{};  ///< It may lie in two packets.
  std::uint32_t number_ = 0;                          ///< That is due.
  std::uint32_t dropped_ = 0;
  std::uint64_t count_ = 0;
};

}  // namespace fpgacm::judge
