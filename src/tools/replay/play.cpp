#include "tools/replay/play.hpp"

#include <algorithm>
#include <map>
#include <set>

#include "text/format.hpp"
#include "tools/replay/player.hpp"
#include "tools/replay/referee.hpp"

namespace fpgacm::replay {
namespace {

// The trace's timers may run 5% short or late, give or take a kernel's tick. So the players' clock
// runs fast: a timer fires at the first moment allowed, and its message is due until the last.
constexpr Duration kSlack = std::chrono::milliseconds{10};
constexpr Time player_time(Time traced) { return traced + traced / 19; }
constexpr Time trace_time(Time played) { return played - played / 20; }
constexpr Time last_moment(Time started, Time first) {
  return first + (first - std::min(started, first)) / 19 * 2 + kSlack;
}

// Bounds on an implementation that never rests.
constexpr std::size_t kMaxWakeUps = 10'000'000;
constexpr Duration kLongestSilence = std::chrono::hours{24};

class UserPlayer final : public Player {
 public:
  explicit UserPlayer(Implementation& user) : user_(user) {}

  void receive(Time now, const Step& /*step*/, const mad::Datagram& datagram) override {
    user_.receive(now, datagram.mad);
  }
  void prompt(Time now, const Step& /*step*/, const mad::Datagram& datagram) override {
    user_.prompt(now, datagram.mad);
  }
  std::optional<mad::Datagram> transmit(Time now) override {
    const auto mad = user_.transmit(now);
    if (!mad) return std::nullopt;
    return mad::Datagram{.mad = *mad};
  }
  [[nodiscard]] Time next_deadline() const override { return user_.next_deadline(); }

 private:
  Implementation& user_;
};

// The device looks at each of its slots for each message. So it is played by many small ones, and
// only connections that can make each other stale share one.
std::vector<std::size_t> device_seats(const Script& script) {
  std::map<std::pair<Guid, Qpn>, std::size_t> by_qpn;
  std::map<std::pair<Guid, CommId>, std::size_t> by_id;
  std::map<std::pair<std::size_t, std::size_t>, std::size_t> by_node;
  std::vector<std::size_t> seats;
  for (const Connection& each : script.connections) {
    const auto req = mad::decode_cm<mad::Req>(script.steps[each.request].mad());
    const std::size_t of_id =
        by_id.try_emplace({req.local_ca_guid, req.local_comm_id}, seats.size()).first->second;
    const std::size_t seat =
        by_qpn.try_emplace({req.local_ca_guid, req.local_qpn}, of_id).first->second;
    by_id[{req.local_ca_guid, req.local_comm_id}] = seat;
    seats.push_back(by_node.try_emplace({seat, each.node.passive}, seats.size()).first->second);
  }
  return seats;
}

// For each connection, a number for the player that has it.
std::vector<std::size_t> seats_for(const Script& script, Side side, bool has_user) {
  if (side == Side::kDevice && !has_user) return device_seats(script);
  std::vector<std::size_t> seats;
  seats.reserve(script.connections.size());
  for (const Connection& each : script.connections) {
    seats.push_back(has_user ? 0
                             : each.node[side == Side::kActive ? Role::kActive : Role::kPassive]);
  }
  return seats;
}

class Stage {
 public:
  Stage(const Script& script, Side side, Implementation* user, Timers timers)
      : script_(script),
        role_(side == Side::kActive ? Role::kActive : Role::kPassive),
        referee_(script, role_, /*knows_path=*/user == nullptr),
        seat_of_(seats_for(script, side, user != nullptr)),
        last_news_(script.connections.size()),
        last_(&script.steps.front()) {
    std::map<std::size_t, std::size_t> connections;
    for (const std::size_t seat : seat_of_) ++connections[seat];
    for (const auto& [seat, count] : connections) {
      std::unique_ptr<Player>& player = seats_[seat].player;
      if (user != nullptr) {
        player = std::make_unique<UserPlayer>(*user);
      } else {
        player = side == Side::kDevice ? make_device(script, seat, count, timers)
                                       : make_engine(script, seat, count, timers);
      }
      note_deadline(seat);
    }
  }

  Result<Replay> run() {
    Replay replay{.skipped = script_.skipped};
    for (const Step* step : running_order()) {
      replay.difference = take(*step);
      if (wake_ups_ > kMaxWakeUps || referee_.waiting() > kMaxMessages) {
        return Error{ErrorCode::kExhausted,
                     fmt::format("at frame {}, the side sends or wakes without end", step->frame),
                     "Let transmit() run dry, and next_deadline() move on"};
      }
      if (replay.difference) break;
      if (step->sender == role_ && !step->is_data) ++replay.matched;
    }
    if (!replay.difference) replay.difference = referee_.left_over();
    replay.findings = referee_.findings();
    return unless_empty(replay, role_);
  }

 private:
  struct Seat {
    std::unique_ptr<Player> player;
    Time deadline = kNever;
  };

  // Of two DREQs that crossed, each was sent before the other came, whichever was captured first.
  [[nodiscard]] std::vector<const Step*> running_order() const {
    std::vector<const Step*> order;
    std::vector<bool> moved(script_.steps.size());
    for (std::size_t i = 0; i < script_.steps.size(); ++i) {
      const Step& step = script_.steps[i];
      if (step.sender != role_ && step.type() == Type::kDreq && step.reply && !moved[*step.reply]) {
        const Step& reply = script_.steps[*step.reply];
        moved[*step.reply] = reply.type() == Type::kDreq && !reply.original;
        if (moved[*step.reply]) order.push_back(&reply);
      }
      if (!moved[i]) order.push_back(&step);
    }
    return order;
  }

  std::optional<Difference> take(const Step& step) {
    if (script_.timed) {
      while (wake(player_time(step.time))) {
      }
      clock_ = std::max(clock_, player_time(step.time));
      if (auto late = referee_.overdue(step.time)) return late;
    }
    last_ = std::max(last_, &step);
    const std::size_t seat = seat_of_[step.connection];
    if (!step.original) last_news_[step.connection] = step.time;
    if (step.sender != role_) {
      deliver(seat, step);
    } else if (!step.is_data) {
      bring_about(seat, step);
      return referee_.judge(step);
    }
    return std::nullopt;
  }

  void deliver(std::size_t seat, const Step& step) {
    Player& player = *seats_[seat].player;
    if (!step.original) referee_.excuse_timers(step.connection);
    if (step.is_data) {
      player.data_arrived(step.connection);
    } else {
      player.receive(clock_, step, referee_.deliver(step));
    }
    collect(seat, Cause::kMessage);
  }

  void bring_about(std::size_t seat, const Step& step) {
    collect(seat, Cause::kMessage);
    if (referee_.has_message_for(step)) return;
    if (!step.original || step.type() == Type::kSidrReq) {
      seats_[seat].player->prompt(clock_, step, referee_.translate(step));
      collect(seat, step.original ? Cause::kMessage : Cause::kPrompt);
    }
    const Time limit = clock_ + (script_.timed ? kSlack : kLongestSilence);
    while (!referee_.has_message_for(step) && !referee_.has_rival_for(step) && wake(limit)) {
    }
  }

  /// Runs the next timer, unless that is after `limit`.
  bool wake(Time limit) {
    const auto [soonest, seat] = *deadlines_.begin();
    if (soonest == kNever || soonest > limit || ++wake_ups_ > kMaxWakeUps) return false;
    clock_ = std::max(clock_, soonest);
    collect(seat, Cause::kTimer);
    return referee_.waiting() <= kMaxMessages;
  }

  enum class Cause : std::uint8_t { kMessage, kPrompt, kTimer };

  void note_deadline(std::size_t seat) {
    Seat& place = seats_[seat];
    deadlines_.erase({place.deadline, seat});
    place.deadline = place.player->next_deadline();
    deadlines_.emplace(place.deadline, seat);
  }

  void collect(std::size_t seat, Cause cause) {
    drain(*seats_[seat].player, cause);
    note_deadline(seat);
  }

  void drain(Player& player, Cause cause) {
    while (referee_.waiting() <= kMaxMessages) {
      const auto datagram = player.transmit(clock_);
      if (!datagram) return;
      const Type type = type_of(datagram->mad);
      Sent sent{.datagram = *datagram, .after_frame = last_->frame};
      if (cause != Cause::kPrompt || !opens(type))
        sent.connection = referee_.connection_of(datagram->mad, *last_);
      // When its retries run out Linux says nothing, so a trace need not have our REJ.
      const bool gives_up = type == Type::kRej && mad::decode_cm<mad::Rej>(datagram->mad).reason ==
                                                      RejectReason::kTimeout;
      if (cause == Cause::kTimer && (gives_up || referee_.is_retransmission(datagram->mad))) {
        sent.due = last_moment(sent.connection ? last_news_[*sent.connection] : Time{},
                               trace_time(clock_));
        sent.excused = gives_up;
      }
      referee_.add(sent);
    }
  }

  const Script& script_;
  Role role_;
  Referee referee_;
  std::vector<std::size_t> seat_of_;  ///< By connection.
  std::map<std::size_t, Seat> seats_;
  std::set<std::pair<Time, std::size_t>> deadlines_;
  std::vector<Time> last_news_;  ///< By connection: its last message that was no retransmission.
  const Step* last_;
  Time clock_{};
  std::size_t wake_ups_ = 0;
};

}  // namespace

Result<Replay> play(const Script& script, Side side, Implementation* implementation) {
  auto as_asked = Stage{script, side, implementation, Timers::kAsAsked}.run();
  if (implementation != nullptr || !as_asked || !as_asked->difference ||
      as_asked->difference->field != "type") {
    return as_asked;
  }
  // A message too many or too few: the trace may be of our own code.
  auto capped = Stage{script, side, nullptr, Timers::kCapped}.run();
  const bool is_closer = capped && (!capped->difference || capped->matched > as_asked->matched);
  return is_closer ? capped : as_asked;
}

Result<Replay> unless_empty(const Replay& replay, Role role) {
  if (replay.matched > 0 || replay.difference) return replay;
  return text::invalid_argument(
      fmt::format("the trace has no message from the {} side, so nothing to compare",
                  role == Role::kActive ? "active" : "passive"),
      "Capture both directions");
}

}  // namespace fpgacm::replay
