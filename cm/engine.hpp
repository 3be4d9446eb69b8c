// The full connection manager, active and passive. It does no I/O: feed it, drain it, sleep.
//
//   engine.handle_datagram(now, datagram);
//   engine.handle_timeout(now);
//   while (auto event = engine.poll_event()) dispatch(*event);
//   while (auto out = engine.poll_transmit()) transport.send(*out);
//   wait_until(engine.next_deadline());
//
// Drain it after each call. Take the events first: that way a QP is ready before its REP leaves.
#pragma once

#include <array>
#include <cstddef>
#include <optional>
#include <span>

#include <fpgacm/expected.hpp>

#include "cm/table.hpp"
#include "cm/types.hpp"
#include "mad/cm_codec.hpp"
#include "mad/random.hpp"
#include "mad/ring.hpp"

namespace fpgacm::cm {

/// The most events, and the most datagrams, that one input brings about.
inline constexpr std::size_t kBurst = 2;

/// Must outlive the engine. There is one `Links` a slot; the queues hold at least `kBurst`.
struct Storage {
  std::span<Slot> slots;
  std::span<Links> links;
  std::span<mad::Datagram> outbox;
  std::span<Event> events;
  std::span<ServiceId> services;
};

template <std::size_t Slots, std::size_t Queued = 4 * kBurst, std::size_t Services = 4>
struct FixedStorage {
  Storage view() { return {slots, links, outbox, events, services}; }

  std::array<Slot, Slots> slots;
  std::array<Links, Slots> links;
  std::array<mad::Datagram, Queued> outbox;
  std::array<Event, Queued> events;
  std::array<ServiceId, Services> services;
};

template <class T = void>
using Outcome = Expected<T, Refusal>;

class Engine {
 public:
  Engine(const Config& config, const Storage& storage);
  Engine(const Engine&) = delete;
  Engine& operator=(const Engine&) = delete;
  ~Engine() = default;

  // The active side.
  Outcome<Handle> connect(Time now, const ConnectParams& params);
  Outcome<> reroute(Time now, Handle connection, const Path& path);
  Outcome<> confirm(Handle connection);
  /// Offers a new alternate path, by LAP. If the connection ends first, there is no answer.
  Outcome<> propose_path(Time now, Handle connection, const Path& path, Time deadline = kNever);

  // The passive side.
  Outcome<> listen(ServiceId service);
  void stop_listening(ServiceId service);
  /// The largest MTU for later REQs, where that depends on the route to their sender.
  void set_max_mtu(Mtu mtu) { config_.max_mtu = mtu; }
  /// For later messages, where the adapter is opened after the engine is made.
  void set_ack_delay(std::uint8_t exponent) { config_.ack_delay = exponent; }
  Outcome<> accept(Time now, Handle connection, const LocalQp& qp, Bytes private_data = {});
  /// Data has reached the QP, which proves that the REP arrived even if the RTU is late or lost.
  Outcome<> data_arrived(Handle connection);
  Outcome<> answer_path(Handle connection, mad::AprStatus status);

  // Either side.
  /// Turns down a REQ or a REP.
  Outcome<> reject(Handle connection, const RejectParams& params = {});
  /// Sends an MRA for a REQ or REP that is not yet answered. A repeated one draws this unasked.
  Outcome<> ask_for_time(Handle connection);
  /// Gives a REP until `deadline` to be confirmed, in place of the handshake's own.
  Outcome<> hold_reply(Handle connection, Time deadline);
  /// Cancels a handshake, or disconnects and waits until `deadline` at most for the DREP.
  Outcome<> close(Time now, Handle connection, Time deadline = kNever);

  void handle_datagram(Time now, const mad::Datagram& datagram);
  /// Serves timers while the queues have room. Those left over are still due.
  void handle_timeout(Time now);
  std::optional<Event> poll_event() { return events_.pop(); }
  std::optional<mad::Datagram> poll_transmit() { return outbox_.pop(); }
  [[nodiscard]] Time next_deadline() const { return table_.next_due(); }

  [[nodiscard]] State state(Handle connection) const;
  /// Null if the handle is stale.
  [[nodiscard]] const Slot* inspect(Handle connection) const { return table_.find(connection); }
  /// Known from `kReply` on the active side, and from `accept` on the passive side.
  [[nodiscard]] std::optional<QpAttributes> attributes(Handle connection) const;
  /// What the same REQ and REP tell the peer to program.
  [[nodiscard]] std::optional<QpAttributes> remote_attributes(Handle connection) const;
  [[nodiscard]] std::size_t slots_in_use() const { return table_.in_use(); }
  [[nodiscard]] const Counters& counters() const { return counters_; }

 private:
  static constexpr Duration kShortestWait = std::chrono::milliseconds{1};

  /// A received message.
  struct Input {
    Time now;
    std::uint64_t tid;
    const mad::Datagram& datagram;
  };

  // active.cpp
  void set_path(Slot& slot, const Path& path) const;
  void send_new_req(Time now, Slot& slot);
  void on_rep(const Input& in, const mad::Rep& rep);
  void on_stale_rep(const Input& in, Slot& slot, Slot& old, const mad::Rep& rep);
  void send_rtu(const Slot& slot);
  bool recover(const Input& in, Slot& slot, const mad::Rej& rej);
  bool follow_redirect(const Input& in, Slot& slot, const mad::Rej& rej);
  void back_off(const Input& in, Slot& slot, Cause cause, Duration pause);

  // passive.cpp
  void on_req(const Input& in, const mad::Req& req);
  [[nodiscard]] std::optional<mad::Rej> objection(const mad::Req& req) const;
  [[nodiscard]] Slot* find_stale(const mad::Req& req, Slot* same_id) const;
  void refuse_req(const Input& in, const mad::Req& req, mad::Rej rej);
  void open_request(const Input& in, Slot& slot, const mad::Req& req);
  void on_rtu(const Input& in, const mad::Rtu& rtu);
  [[nodiscard]] std::span<ServiceId> services() const { return services_.first(service_count_); }

  // alternate.cpp
  [[nodiscard]] mad::Lap lap_of(const Slot& slot, const Path& path) const;
  void on_lap(const Input& in, const mad::Lap& lap);
  void on_apr(const Input& in, const mad::Apr& apr);
  void end_proposal(Slot& slot, Cause cause, const mad::Mad& message = {});

  // teardown.cpp
  void on_rej(const Input& in, const mad::Rej& rej);
  Slot* find_rejected(const mad::Rej& rej) const;
  void on_dreq(const Input& in, const mad::Dreq& dreq);
  void on_drep(const Input& in, const mad::Drep& drep);
  void abandon(Time now, Slot& slot, Cause cause, Time deadline = kNever);
  void give_up(Time now, Slot& slot, Cause cause);
  void fail(Slot& slot, Cause cause, const mad::Mad& message = {});
  void finish(Time now, Slot& slot, Cause cause, const mad::Mad& message = {});
  void enter_time_wait(Time now, Slot& slot);

  // engine.cpp
  void on_mra(const Input& in, const mad::Mra& mra);
  void on_timer(Time now, Slot& slot);
  void send_and_await(Time now, Slot& slot, State state);
  void send_awaited(const Slot& slot);
  void send_mra(Slot& slot);
  void arm(Time now, Slot& slot, Duration wait);
  void establish(Slot& slot, const mad::Mad& message = {});
  void assign_local_id(Slot& slot);
  void learn_peer(Slot& slot, CommId remote_id);
  [[nodiscard]] Slot* match(CommId local_id, CommId remote_id) const;
  Slot* match_or_count(CommId local_id, CommId remote_id);
  Outcome<Slot*> slot_for_call(Handle connection, std::initializer_list<State> states) const;
  void emit(Event::Kind kind, const Slot& slot, Cause cause = {}, const mad::Mad& message = {});
  void enqueue(const mad::Datagram& datagram);

  template <class Message>
  void send(mad::Datagram datagram, std::uint64_t tid, const Message& message) {
    // The caller's values were checked when it gave them, and a peer's came out of such fields.
    if (mad::encode_cm(message, tid, datagram.mad)) enqueue(datagram);
  }
  template <class Message>
  void send(const Slot& slot, std::uint64_t tid, const Message& message) {
    send(mad::Datagram{slot.cm_path, slot.cm_qp, slot.cm_qkey}, tid, message);
  }
  template <class Message>
  void answer(const Input& in, const Message& message) {
    send(mad::Datagram{in.datagram.path}, in.tid, message);
  }
  template <class Message>
  static Outcome<> check_widths(const Message& message) {
    mad::Mad scratch;
    const mad::Encoded encoded = mad::encode_cm(message, 0, scratch);
    if (!encoded) return Refusal{Refusal::Code::kTooWide, encoded.too_wide};
    return {};
  }
  [[nodiscard]] std::uint64_t own_tid(const Slot& slot) const {
    return std::uint64_t{tid_high_} << 32U | slot.local_id.value;
  }

  Config config_;
  mad::Random random_;
  std::uint32_t tid_high_;
  Table table_;
  CommId next_id_;  ///< Drawn ahead, so that its bucket is in the cache when it is used.
  Ring<mad::Datagram> outbox_;
  Ring<Event> events_;
  std::span<ServiceId> services_;
  std::size_t service_count_ = 0;
  Counters counters_;
};

}  // namespace fpgacm::cm
