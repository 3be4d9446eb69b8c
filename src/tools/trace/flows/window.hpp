// The requests that a queue pair has lately sent, in the order of their PSNs.
#pragma once

#include <cstddef>
#include <cstdint>
#include <deque>
#include <optional>
#include <string>

#include "judge/finding.hpp"
#include "tools/trace/flows/operations.hpp"
#include "tools/trace/message.hpp"

namespace fpgacm::trace {

/// A PSN that does not wrap. Its low 24 bits are the PSN.
using Position = std::int64_t;

constexpr Psn psn_at(Position position) {
  return Psn{static_cast<std::uint32_t>(position) & Psn::kMax};
}

/// The one that is nearest to `near`, as a receiver judges ahead and behind.
constexpr Position position_of(Psn psn, Position near) {
  constexpr Position kHalf = (Psn::kMax + 1) / 2;
  return near + ((psn.value - near + kHalf) & Psn::kMax) - kHalf;
}

/// A request packet, and what has become of it.
struct Sent {
  Sent(const Message& message, Position at);

  [[nodiscard]] Verb verb() const { return shape_of(opcode).verb; }
  /// Each of these takes one of the responder's resources until it is answered.
  [[nodiscard]] bool fetches() const { return verb() == Verb::kRead || verb() == Verb::kAtomic; }
  [[nodiscard]] Position end() const { return position + psns; }
  [[nodiscard]] bool has_unknown_length() const { return lacks_target || is_condemned; }
  [[nodiscard]] bool has_headers_of(const Sent& other) const;
  /// What is missing of a READ's response is asked for under that part's own PSN.
  [[nodiscard]] bool resumes(const Sent& read) const;

  Position position;
  std::uint64_t frame;  ///< Of its first sending.
  std::uint64_t answered_in = 0;
  Time last_sent;
  mad::Reth target;
  std::uint32_t size;
  std::uint32_t digest;     ///< Of its payload and immediate data.
  std::uint32_t psns = 1;   ///< A READ takes one for each packet of its response.
  judge::Marks doubts = 0;  ///< What the rules hold against each sending that may have been taken.
  std::uint16_t depth = 0;  ///< Of a READ or an atomic: those under way, with itself.
  std::uint16_t sends = 1;
  std::uint16_t sends_since_answer = 0;
  std::uint8_t opcode;
  bool wants_answer;
  bool lacks_target;           ///< The capture has cut it off.
  bool is_condemned = false;   ///< The rules drop it, so only its PSN is believed.
  bool was_discarded = false;  ///< By a responder that has asked for an earlier one.
};

/// "9 READs are", for the `depth` of a READ.
std::string outstanding(const Sent& sent);

class Window {
 public:
  /// Of those that have been answered, so many are kept to hold repeats against.
  static constexpr std::size_t kAnsweredKept = 32;

  /// The one that takes up this position, or null.
  Sent* at(Position position);
  [[nodiscard]] const Sent* at(Position position) const;
  /// The first that starts at or beyond it, or null.
  [[nodiscard]] const Sent* from(Position position) const;
  [[nodiscard]] const Sent* oldest_unanswered() const {
    return answered_ < sent_.size() ? &sent_[answered_] : nullptr;
  }
  /// With `limit` reached, the oldest is forgotten.
  Sent& add(const Sent& sent, std::size_t limit);
  /// Marks those that end by `end`. Returns what is worth knowing of them.
  struct Answered {
    std::uint32_t largest = 0;
    judge::Marks doubts = 0;
    bool has_full_packet = false;
    bool has_fetch = false;
    const Sent* last_with_target = nullptr;
  };
  Answered answer(Position end, std::uint64_t frame);

  std::deque<Sent>& all() { return sent_; }
  [[nodiscard]] const std::deque<Sent>& all() const { return sent_; }

 private:
  [[nodiscard]] std::size_t index_from(Position position) const;

  std::deque<Sent> sent_;
  std::size_t answered_ = 0;   ///< They are the first so many.
  std::uint16_t fetches_ = 0;  ///< Of the rest.
};

}  // namespace fpgacm::trace
