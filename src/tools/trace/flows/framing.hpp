// How messages are cut into packets: FIRST, any MIDDLEs and LAST, all but the last of one size.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>

#include "judge/finding.hpp"
#include "tools/trace/flows/window.hpp"

namespace fpgacm::trace {

/// Holds sizes against the path MTU, and learns that from them if no REQ has given it.
class PathMtu {
 public:
  explicit PathMtu(std::size_t of_req = 0) : bytes_(of_req), is_from_req_(of_req != 0) {}

  void check(const Message& message, judge::Findings& found);
  /// 0 while it is unknown.
  [[nodiscard]] std::size_t bytes() const { return bytes_; }
  /// The PSNs that a READ takes; the fewest that it can, while the MTU is unknown.
  [[nodiscard]] std::uint32_t psns_for(std::uint32_t length) const;
  [[nodiscard]] bool could_take(std::uint32_t length, Position psns) const;
  /// The largest payload so far.
  [[nodiscard]] std::size_t largest() const { return largest_; }

 private:
  [[nodiscard]] std::string source() const;

  std::size_t bytes_;
  bool is_from_req_;
  std::uint64_t shown_by_ = 0;
  std::size_t largest_ = 0;
};

/// Follows one message after another through a queue pair's new requests.
class Assembly {
 public:
  /// `jumped`: its PSN does not follow on from the last packet's.
  void take(const Sent& sent, bool jumped, judge::Findings& found);
  /// For a packet of which too little is known to say what may follow it.
  void lose_track() {
    has_begun_ = false;
    open_.reset();
  }
  /// Messages of which a later part was seen, and not the start.
  [[nodiscard]] std::uint64_t headless() const { return headless_; }

 private:
  struct Open {
    Verb verb{};
    std::uint64_t frame = 0;
    std::optional<std::uint32_t> promised;  ///< By a WRITE's RETH.
    std::uint64_t carried = 0;
    std::optional<Position> end;  ///< Where the next message starts, by that length.
    std::uint64_t jump_frame = 0;
    std::optional<Position> skipped;  ///< The first PSN that is missing.
  };

  [[nodiscard]] bool is_of_later_message(const Sent& sent) const;
  void check_order(const Sent& sent, judge::Findings& found) const;
  void close(judge::Findings& found) const;

  bool has_begun_ = false;
  Position next_ = 0;
  std::optional<Open> open_;
  std::uint64_t headless_ = 0;
};

/// For a packet of the response to `read`, at `position`, whose opcode does not suit that place.
judge::Finding misplaced_response(const Message& message, Position position, const Sent& read);
/// That the response ends where it should, with the bytes that were asked for. Only the packet at
/// the READ's own PSN must start it: a later one may too, if the rest was asked for again.
void check_read_response(const Message& message, Position position, const Sent& read,
                         std::size_t mtu, judge::Findings& found);

}  // namespace fpgacm::trace
