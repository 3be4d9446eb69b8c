// The requests that one queue pair sends and the responses that it gets, as an onlooker sees them.
// `explain`, `check` and the scoreboard all judge data by this.
//
// A capture may miss packets, start or end anywhere, or hold one direction. So a PSN that is not
// seen proves nothing. What counts is what the two ends go on to do: a NAK, or a repeat.
#pragma once

#include <algorithm>
#include <chrono>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string_view>
#include <utility>

#include "judge/headers.hpp"
#include "tools/trace/flows/framing.hpp"
#include "tools/trace/flows/memory.hpp"
#include "tools/trace/flows/terms.hpp"
#include "tools/trace/flows/window.hpp"

namespace fpgacm::trace {

/// How the view of a flow ends.
struct Ending {
  std::optional<Time> time;     ///< Of the trace's end, or of the disconnect.
  bool hears_peer = false;      ///< The responder's packets would be in the trace if it sent any.
  bool was_closed = false;      ///< By a DREQ or a REJ, so that work under way was given up.
  judge::Marks overruled = 0;   ///< Doubts about its packets that do not explain a silence.
  bool was_superseded = false;  ///< Another connection has its QPN, with no end to this one seen.
};

class Flow {
 public:
  /// An answer that has not come by then is not coming.
  static constexpr Duration kLongSilence = std::chrono::seconds{1};
  /// One loss, or even two, explains a repeat. This many sendings of a packet it does not.
  static constexpr unsigned kManySends = 4;
  static constexpr std::size_t kLargestWindow = 4096;

  Flow() = default;
  explicit Flow(const Terms& terms);

  /// `doubts` are the findings that predict `fate`. A packet that is to be dropped excuses the
  /// silence that follows it, and is watched only to see whether it is taken after all.
  void on_request(const Message& message, judge::Fate fate, judge::Findings& found,
                  judge::Marks doubts = 0);
  void on_response(const Message& message, judge::Fate fate, judge::Findings& found,
                   judge::Marks doubts = 0);
  void conclude(const Ending& ending, judge::Findings& found) const;

  /// For an onlooker who misses no packet, and so need not wait for a NAK.
  [[nodiscard]] std::optional<judge::Finding> skipped_psn() const {
    return run_.gap ? std::optional{skipped(*run_.gap, /*was_asked_for=*/false)} : std::nullopt;
  }

  /// How well a response would suit this flow, for where no handshake says whose it is.
  enum class Fit : std::uint8_t { kNone, kNear, kSent, kAwaited };
  [[nodiscard]] Fit fit_of(const mad::Packet& response) const;

  /// Fewer, where many flows share the memory.
  void keep_at_most(std::size_t requests) { limit_ = requests; }
  [[nodiscard]] bool has_responses() const { return first_response_ != 0; }
  /// It has restarted, so its responses may go to another QPN now.
  [[nodiscard]] bool is_fresh() const { return !run_.has_answer; }
  /// A request that is sent again and again, though the trace shows its answer.
  [[nodiscard]] const Sent* deaf_to() const;
  /// Where its PSNs last began, and its latest request.
  [[nodiscard]] std::uint64_t first_frame() const { return run_.first_frame; }
  [[nodiscard]] std::uint64_t last_frame() const {
    return std::max(run_.last_new_frame, run_.last_repeat_frame);
  }
  [[nodiscard]] bool has_paused(const Message& now) const {
    return now.time.value_or(Time{}) - last_time_ >= kPause;
  }

  /// The doubts about requests that the responder is seen to take.
  [[nodiscard]] judge::Marks taken_requests() const { return taken_; }
  /// And about responses, which the requester shows taken only by not asking again.
  [[nodiscard]] judge::Marks taken_responses(const Ending& ending) const;
  /// Those that the requester's repeats bear out.
  [[nodiscard]] judge::Marks refused() const;

 private:
  /// Long enough for a program to have reset its queue pair, or to have been run again.
  static constexpr Duration kPause = std::chrono::milliseconds{100};
  /// A capture that misses more packets than this in a row is of little use anyway.
  static constexpr Position kMostMissed = 1024;

  struct Gap {
    Position missing = 0;
    Position next_seen = 0;
    std::uint64_t frame = 0;
    bool follows_read = false;
  };
  struct Nak {
    Position position = 0;
    std::uint64_t frame = 0;
    Time time{};
    bool is_rnr = false;
    std::uint64_t count = 1;
    std::uint64_t heeded_in = 0;  ///< The last frame in which the request at `position` came again.
    std::uint64_t new_requests = 0;
    Time last_time{};
  };
  /// Sequence NAKs for a packet that came, while an earlier one is due or no later one has been
  /// sent.
  struct OddNaks {
    Position named = 0;
    std::optional<Position> due;
    std::uint64_t frame = 0;
    Position last_named = 0;
    unsigned unprovoked = 0;  ///< By any later packet.
    unsigned moves = 0;       ///< On to a later PSN, with nothing sent again.
  };
  /// ACKs of PSNs that were not sent, since the last of one that was.
  struct StrayAcks {
    Position first = 0;
    std::uint64_t frame = 0;
    std::uint32_t msn = 0;
    std::uint64_t count = 0;
    /// They are not those of a responder that is ahead, and throws duplicates away.
    bool show_headway = false;
  };
  /// An ACK of a PSN that has not been sent.
  struct EarlyAck {
    Position position = 0;
    std::uint64_t frame = 0;
    std::uint64_t count = 1;
    bool was_contradicted = false;  ///< A request that it would cover came after it.
  };
  /// The repeats of a request since all before it were answered. Earlier ones prove nothing, as a
  /// responder drops what follows a packet that it has not taken.
  struct Retries {
    Position position = 0;
    unsigned count = 0;
  };
  /// A READ's response that starts anew midway, with no request for that in the trace.
  struct FreshStart {
    Position position = 0;
    judge::Finding if_unasked;
  };
  /// A step back in PSN after a pause. The next ACK shows whether the responder began anew too.
  struct Restart {
    judge::Finding if_alone;
    Position old_next = 0;
    std::uint32_t old_msn = 0;
  };
  /// The latest pause. A PSN that is used on both sides of it is no fault if both queue pairs were
  /// reset meanwhile, which may come to light only later.
  struct Lull {
    std::uint64_t frame = 0;  ///< The first after it.
    Time end{};
    std::uint32_t msn = 0;     ///< The responder's count of messages before it.
    bool shows_reset = false;  ///< That count has fallen.
    bool has_reuse = false;
  };
  /// All that starts afresh when both ends reset their queue pairs.
  struct Run {
    Position first = 0;
    Position next = 0;   ///< Beyond all that has been sent.
    Position acked = 0;  ///< The responder has taken all before it.
    std::uint64_t first_frame = 0;
    bool has_answer = false;   ///< One that names a PSN that was sent.
    bool is_derailed = false;  ///< Its PSNs are so wrong that they say no more.
    std::uint32_t msn = 0;
    std::uint64_t last_new_frame = 0;
    std::uint64_t last_repeat_frame = 0;
    Window window;
    Assembly assembly;
    std::optional<Gap> gap;  ///< The oldest that is still open.
    std::optional<Nak> nak;
    std::optional<Nak> settled_nak;  ///< The last one whose own packet has since been taken.
    std::optional<EarlyAck> early;
    std::optional<OddNaks> odd_naks;
    std::optional<StrayAcks> strays;
    std::optional<Position> last_ack_before_first;
    std::optional<FreshStart> fresh_start;  ///< Since the last response that went on as it should.
    Retries retries;
    unsigned unanswered_duplicates = 0;  ///< Since the last response.
    bool is_all_condemned = true;
    bool has_taken_full_packet = false;
    bool has_taken_fetch = false;
  };

  void note_lull(const Message& message) {
    const Time now = message.time.value_or(Time{});
    if (now - std::exchange(last_heard_, now) >= kPause && !lull_.has_reuse)
      lull_ = {message.frame, now, run_.msn};
  }

  // requests.cpp
  void follow(const Message& message, judge::Marks doubts, judge::Findings& found);
  void watch_condemned(const Message& message, judge::Marks doubts);
  [[nodiscard]] bool is_in_step(Psn psn) const;
  void check_depth(const Sent& sent, judge::Findings& found) const;
  void begin(const Message& message, judge::Findings& found);
  void check_first_psn(const Message& message, judge::Findings& found);
  void restart(Position position, std::uint64_t frame);
  void take_new(Sent sent, judge::Findings& found);
  bool note_jump(const Sent& sent, judge::Findings& found);
  bool blame_byte_order(Position before, Position after, judge::Findings& found);
  void take_old(const Sent& sent, bool after_pause, judge::Findings& found);
  void take_repeat(Sent& earlier, const Sent& sent);
  void fill_gap(const Sent& sent, judge::Findings& found);
  void size_reads(judge::Findings& found);
  [[nodiscard]] judge::Finding reuse(const Sent& sent, const Sent* earlier, Position right) const;

  // responses.cpp
  bool believes_condemned(const Message& message, Position position, judge::Marks doubts);
  void take_read_response(const Message& message, Position position, const Sent& read,
                          judge::Findings& found);
  void blame_fresh_start(judge::Findings& found);
  bool may_answer_unseen_request(const Message& message, Position position);
  void note_stray_ack(const Message& message, Position position);
  void note_odd_nak(const Message& message, Position position, judge::Findings& found);
  [[nodiscard]] judge::Finding invalid_request(const Sent& sent) const;
  [[nodiscard]] judge::Finding refused_fetch(const Sent& sent) const;
  void judge_restart(const Message& message, Position position, judge::Findings& found);
  void take_msn(const Message& message);
  void take_ack(const Message& message, Position position, judge::Findings& found);
  void take_early_ack(const Message& message, Position position);
  void advance_acked(Position end, std::uint64_t frame, judge::Findings& found);
  void take_nak(const Message& message, Position position, judge::Findings& found);
  void take_fatal_nak(const Message& message, Position position, judge::Findings& found);
  [[nodiscard]] std::optional<judge::Finding> refused_access(const Sent& first, Position position,
                                                             std::uint8_t code) const;
  [[nodiscard]] const Sent* start_of_message(Position position) const;

  // verdict.cpp
  void take_back_reuse(judge::Findings& found) const;
  [[nodiscard]] bool may_yet_go_back(const Ending& ending) const;
  [[nodiscard]] std::optional<judge::Finding> cause_of_stall(const Ending& ending) const;
  [[nodiscard]] std::optional<judge::Finding> unheeded_nak(const Ending& ending) const;
  [[nodiscard]] std::optional<judge::Finding> endless_rnr(const Ending& ending) const;
  [[nodiscard]] std::optional<judge::Finding> false_ack() const;
  [[nodiscard]] std::optional<judge::Finding> stray_acks(const Ending& ending) const;
  [[nodiscard]] bool naks_wrongly(const Ending& ending) const;
  void blame_odd_naks(judge::Findings& found) const;
  [[nodiscard]] bool is_asked_to_start_elsewhere() const;
  void blame_start(judge::Findings& found) const;
  [[nodiscard]] judge::Finding repeats_in_spite_of_answer(const Sent& sent) const;
  [[nodiscard]] std::optional<judge::Finding> silence(const Ending& ending) const;
  [[nodiscard]] bool is_repeated_in_vain(const Sent& oldest) const;
  [[nodiscard]] bool is_left_behind(const Sent& oldest) const;
  [[nodiscard]] const Sent* stuck_request(const Ending& ending) const;
  [[nodiscard]] const Sent* still_repeated(std::uint16_t Sent::*count, unsigned least) const;
  [[nodiscard]] std::optional<judge::Finding> black_hole(const Sent& lost) const;
  [[nodiscard]] std::optional<judge::Finding> starts_never_seen(std::uint64_t frame) const;
  [[nodiscard]] judge::Finding wrong_start(Psn expected, std::string_view evidence) const;
  [[nodiscard]] judge::Finding skipped(const Gap& gap, bool was_asked_for = true) const;
  [[nodiscard]] bool was_given_up(const Sent& open, const Ending& ending) const;
  void state_limits(const Ending& ending, judge::Findings& found) const;

  std::optional<Terms> terms_;
  std::size_t limit_ = kLargestWindow;
  Run run_;
  PathMtu mtu_;
  RemoteMemory memory_;
  std::optional<Restart> restart_;
  Time first_time_{};
  Time last_time_{};
  Time last_heard_{};  ///< Of a request or a response.
  Lull lull_;
  std::uint64_t first_response_ = 0;
  std::size_t largest_taken_ = 0;
  bool has_requests_ = false;
  bool is_reliable_ = true;
  bool awaits_first_psn_ = false;
  bool has_drops_ = false;    ///< Of packets whose fault is named, and that were not watched.
  bool has_failed_ = false;   ///< By a fatal NAK.
  judge::Marks excuses_ = 0;  ///< Doubts that would explain a silence.
  judge::Marks taken_ = 0;
  judge::Marks of_some_responses_ = 0;  ///< Of those that only some receivers drop.
  judge::Marks of_all_responses_ = ~judge::Marks{};
};

}  // namespace fpgacm::trace
