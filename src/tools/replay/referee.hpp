// Holds what one side sends against the trace, and maps that side's identifiers both ways.
#pragma once

#include <map>
#include <optional>
#include <set>
#include <vector>

#include <fpgacm/replay.hpp>

#include "tools/replay/findings.hpp"
#include "tools/replay/rules.hpp"
#include "tools/replay/script.hpp"

namespace fpgacm::replay {

/// A message of the side, until the trace comes to it.
struct Sent {
  mad::Datagram datagram;
  std::uint64_t after_frame = 0;
  std::optional<std::size_t> connection;  ///< Empty for a new request.
  /// Set if a timer sent it: when the trace must have it, unless it is `excused`.
  std::optional<Time> due;
  bool excused = false;
};

class Referee {
 public:
  /// `knows_path`: the side is told addresses, and says where it sends. That is so of our own
  /// code, and then the trace is on trial. Otherwise what the side sends is.
  Referee(const Script& script, Role role, bool knows_path);

  /// A step of either side, with this side's identifiers in place of the trace's.
  [[nodiscard]] mad::Datagram translate(const Step& step) const;
  /// The connection that the side's message names, among those opened by the time of `now`.
  [[nodiscard]] std::optional<std::size_t> connection_of(const mad::Mad& mad,
                                                         const Step& now) const;

  /// As `translate`, for a step of the other side that is now delivered.
  mad::Datagram deliver(const Step& step);
  [[nodiscard]] std::vector<BrokenRule> findings() const { return findings_.list(); }

  void add(Sent sent);
  [[nodiscard]] bool is_retransmission(const mad::Mad& mad) const;
  [[nodiscard]] std::size_t waiting() const { return waiting_count_; }
  [[nodiscard]] bool has_message_for(const Step& step) const;
  /// Whether anything at all has been sent on the step's connection.
  [[nodiscard]] bool has_rival_for(const Step& step) const;
  /// Compares a step of this side with what was sent for it.
  std::optional<Difference> judge(const Step& step);

  /// The peer has spoken, and may have stopped a timer that was running late.
  void excuse_timers(std::size_t connection);
  /// A timer's message that the trace should have had by now.
  std::optional<Difference> overdue(Time now);
  /// At the end of the trace: an answer that it lacks.
  [[nodiscard]] std::optional<Difference> left_over() const;

 private:
  struct Binding {
    std::uint64_t ours = 0;
    std::uint64_t traced = 0;
  };
  using Key = std::pair<Symbol, std::size_t>;
  using Queue = std::vector<Sent>;

  [[nodiscard]] Key key_of(const Step& step, Symbol symbol) const;
  void swap_symbol(const Step& step, const Field& field, mad::Mad& mad) const;
  /// Of a connection; or of the new requests, for the step that opens one.
  [[nodiscard]] std::size_t queue_for(const Step& step) const;
  [[nodiscard]] const Sent* find(const Step& step, bool of_any_type) const;
  std::optional<Difference> compare(const Step& step, const mad::Mad& ours);
  void as_in_first_copy(const Step& step, const Field& field, mad::Mad& ours) const;

  const Script& script_;
  Role role_;
  bool knows_path_;
  Findings findings_;
  std::vector<Queue> waiting_;  ///< By connection, and last the new requests.
  std::size_t waiting_count_ = 0;
  std::set<std::pair<Time, std::size_t>> dues_;  ///< When each queue must be looked at.
  /// Connections by the peer's ID, and by the side's own, in the order of their requests.
  std::map<CommId, std::vector<std::size_t>> by_peers_id_;
  std::map<std::uint64_t, std::vector<std::size_t>> by_own_id_;
  std::set<mad::Mad> seen_;
  std::map<Key, Binding> bindings_;
  std::map<const Step*, mad::Mad> first_copies_;
};

}  // namespace fpgacm::replay
