// What a mirror port may have done to a frame without a sign of it in the file, and how to undo it.
// A frame cannot show whether the capture point did it or the network: `Evidence` decides that.
#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <vector>

#include "judge/finding.hpp"
#include "judge/icrc.hpp"
#include "judge/layout.hpp"
#include "tools/trace/message.hpp"

namespace fpgacm::trace {

class CapturePoint {
 public:
  enum class Change : std::uint8_t { kPort, kIdentification, kCut, kPortAndIdentification };
  static constexpr std::array kChanges{Change::kPort, Change::kIdentification, Change::kCut,
                                       Change::kPortAndIdentification};
  /// Of the finding that `accuse` states.
  static std::string_view field_of(Change change);

  /// The packet as it was sent, as far as that can be told. It lasts until the next call.
  const Message& restore(const Message& seen) {
    change_.reset();
    if (!seen.wire || !seen.link) return seen;
    const bool is_restored = seen.icrc == Icrc::kBad && undo(seen);
    if (change_ != Change::kCut) {
      frames_.add_whole(size_of(seen));
      packets_.add_whole(size_of(seen) - seen.ethernet.size());
    }
    return is_restored ? restored_ : seen;
  }
  const Message& restore(Message&& seen) = delete;
  /// What that has undone.
  [[nodiscard]] std::optional<Change> change() const { return change_; }
  /// States the fault that the change is, if the receiver got the frame so.
  void accuse(judge::Findings& found) const;

  /// A mirror cuts all long frames to one size.
  [[nodiscard]] bool cuts_alike() const;
  [[nodiscard]] bool cuts_at_one_size() const {
    return frames_.have_one_limit() || packets_.have_one_limit();
  }
  /// Frames that should differ in length end at one size, which no sender's mistake explains.
  [[nodiscard]] bool surely_cuts() const { return cuts_alike() && least_missing_ < most_missing_; }
  /// To take the identification as 0 is a usual mistake of senders, and one packet is no pattern.
  [[nodiscard]] bool is_senders_mistake(Change change) const {
    return change == Change::kIdentification && identifications_ == 1 && has_zero_identification_;
  }
  /// That cannot be undone packet by packet: it leaves the ICRC with nothing to check.
  [[nodiscard]] bool rewrites_both_fields() const { return rewrites_both_fields_; }
  /// The note for the whole trace. `was_taken`: a receiver is seen to take such a packet.
  [[nodiscard]] judge::Finding describe(Change change, bool was_taken) const;

 private:
  struct Sizes {
    void add_whole(std::size_t size) { longest_whole = std::max(longest_whole, size); }
    void add_cut(std::size_t size) {
      shortest_cut = std::min(shortest_cut, size);
      longest_cut = std::max(longest_cut, size);
    }
    [[nodiscard]] bool have_one_limit() const {
      return shortest_cut == longest_cut && longest_whole <= longest_cut;
    }

    std::size_t longest_whole = 0;
    std::size_t shortest_cut = SIZE_MAX;
    std::size_t longest_cut = 0;
  };

  /// A flow's latest wrong ICRC, and how many in a row have borne out the one before.
  struct Streak {
    judge::DoubleRewrite last;
    unsigned length = 0;
  };

  static std::size_t size_of(const Message& message) {
    return message.ethernet.size() + message.wire->covered.size() + message.wire->trailer.size();
  }
  bool undo(const Message& seen);
  bool undo_cut(const Message& seen, const judge::Layout& layout, Bytes bytes);
  bool undo_rewrite(const Message& seen, Bytes bytes);
  void look_for_double_rewrite(const Message& seen);

  std::optional<Change> change_;
  Message restored_;
  std::vector<std::uint8_t> storage_;
  judge::Rewrite rewrite_;
  const judge::LengthField* length_ = nullptr;
  std::size_t missing_ = 0;

  std::uint64_t identifications_ = 0;  ///< That were put back.
  bool has_zero_identification_ = false;
  std::array<Streak, 64> streaks_{};  ///< By sender and QPN.
  bool rewrites_both_fields_ = false;
  Sizes frames_;
  Sizes packets_;  ///< Without Ethernet's header, whose tags may come or go after the cut.
  std::size_t least_missing_ = SIZE_MAX;
  std::size_t most_missing_ = 0;
};

}  // namespace fpgacm::trace
