// The UDP exchange on a host. Its listener is the reference device's responder.
#include <algorithm>
#include <cerrno>
#include <map>
#include <set>
#include <utility>

#include "data/qp/tick_clock.hpp"
#include "host/backend/exchange/driver.hpp"
#include "host/backend/exchange/socket.hpp"
#include "host/common/private_data.hpp"
#include "text/reject_text.hpp"

namespace fpgacm::host {
namespace {

using namespace std::chrono_literals;
using mad::ExchangeType;
using Step = ref::ExchangeStep;

constexpr int kDatagramsPerService = 64;
constexpr Duration kTick = 1ms;

// A connection that we made.
struct Call {
  Session* session = nullptr;
  ref::UdpAddress peer;
  Offer open;
  QpOptions qp;
  Duration interval{};
  Time deadline = kNever;
  Time next_send{};
  std::optional<Offer> answer;
  bool closing = false;
};

// A connection that we were asked for, by the responder's slot.
struct Visit {
  Session* session = nullptr;
  Offer open;
};

Result<> check_data(Bytes data) {
  return check_room(data, sizeof(Offer::private_data), "the UDP exchange");
}

class UdpExchange final : public ExchangeDriver {
 public:
  UdpExchange(const Environment& environment, const HostOptions& options)
      : ExchangeDriver(environment, options),
        slots_(std::min(environment.max_connections, ref::kMaxSlots)),
        responder_(slots_),
        clock_(kTick, now()) {}

  Result<> listen(ServiceId service) override {
    if (auto opened = open_once(server_, exchange().port); !opened) return opened;
    if (std::find(services_.begin(), services_.end(), service) == services_.end())
      services_.push_back(service);
    responder_.serve(services_);
    return {};
  }

  Result<> connect(Session& session, const Peer& peer, const ConnectOptions& options,
                   Time deadline) override {
    if (options.qp_type > QpType::kUc) return exchange_lacks(Exchange::kUdp, "XRC");
    if (auto fits = check_data(options.private_data); !fits) return fits;
    const auto address = address_of(peer);
    if (!address) return address.error();
    auto path = local_end(address->ip, options.path);
    if (!path) return path.error();
    path->mtu = std::min(path->mtu, options.path.mtu.value_or(exchange().mtu.value_or(path->mtu)));
    const auto channel = free_channel(address->ip);
    if (!channel || calls_.size() >= env().max_connections)
      return refusal_error({cm::Refusal::Code::kFull});
    if (auto opened = open_once(client_, 0); !opened) return opened;

    Offer open = describe(session, options.qp, *path);
    open.type = ExchangeType::kOpen;
    open.transaction_id = random_id();
    open.channel = *channel;
    std::copy(options.private_data.begin(), options.private_data.end(), open.private_data.begin());
    if (const int error = client_->send({*address, open}); error != 0 && error != EAGAIN) {
      return text::system_error("cannot send to " + words_of(*address), error);
    }
    const Duration interval =
        std::clamp<Milliseconds>(options.response_timeout.value_or(200ms), 1ms, 1h);
    calls_[open.transaction_id] = {&session, *address,        open, options.qp, interval,
                                   deadline, now() + interval};
    return {};
  }

  Result<> accept(Session& session, const AcceptOptions& options) override {
    if (auto fits = check_data(options.private_data); !fits) return fits;
    const std::size_t slot = slot_of(session).value();
    const Path path = session.info.qp.path;
    Offer ours = describe(session, options.qp, path);
    std::copy(options.private_data.begin(), options.private_data.end(), ours.private_data.begin());
    const Result<> active = activate(session, ours, visits_.at(slot).open, path, options.qp);
    advance_clock();
    if (active) {
      act(responder_.accept(slot, ours));
    } else {
      end_visit(slot, active.error());
      act(responder_.refuse(slot, RejectReason::kNoResources));
    }
    return {};
  }

  Result<> reject(Session& session, Bytes private_data) override {
    if (auto fits = check_data(private_data); !fits) return fits;
    act(responder_.refuse(slot_of(session).value(), RejectReason::kConsumer, private_data));
    return {};
  }

  void close(Session& session, Time deadline) override {
    if (const auto slot = slot_of(session)) {
      advance_clock();
      return act(responder_.close(*slot));
    }
    Call& call = std::find_if(calls_.begin(), calls_.end(), [&](const auto& entry) {
                   return entry.second.session == &session;
                 })->second;
    if (!call.answer) return give_up(call, cancelled());
    call.closing = true;
    call.deadline = deadline;
    send_request(call);
  }

  void data_arrived(Session& session) override {
    act(responder_.data_arrived(slot_of(session).value()));
  }

  void service() override {
    advance_clock();
    drain(server_, [this](const auto& from, Bytes bytes) { act(responder_.handle(from, bytes)); });
    while (const auto step = responder_.poll_timer()) act(*step);
    drain(client_, [this](const auto& from, Bytes bytes) { on_answer(from, bytes); });
    for (auto next = calls_.begin(); next != calls_.end();) run_timers((next++)->second);
  }

  [[nodiscard]] Time next_deadline() const override {
    Time next = visits_.empty() ? kNever : clock_.deadline_in(responder_.ticks_until_due());
    for (const auto& [id, call] : calls_) next = std::min({next, call.next_send, call.deadline});
    return next;
  }

  [[nodiscard]] std::vector<int> descriptors() const override {
    std::vector<int> all;
    if (server_) all.push_back(server_->get());
    if (client_) all.push_back(client_->get());
    return all;
  }

  void add_counters(std::vector<Counter>& counters) const override {
    const ref::ExchangeCounters& count = responder_.counters();
    counters.insert(counters.end(),
                    {{"exchange.resent", resent_},
                     {"exchange.repeats", count.repeats},
                     {"exchange.replaced", count.replaced},
                     {"exchange.refused", count.refused},
                     {"exchange.dropped.malformed", count.dropped_malformed + malformed_},
                     {"exchange.dropped.unexpected", count.dropped_unexpected + unexpected_},
                     {"exchange.dropped.unsent", unsent_}});
  }

 private:
  Result<> open_once(std::optional<ExchangeSocket>& socket, std::uint16_t port) const {
    if (socket) return {};
    auto opened = ExchangeSocket::open(SOCK_DGRAM, bound(), port);
    if (!opened) return opened.error();
    socket = std::move(*opened);
    return {};
  }

  template <class Take>
  static void drain(const std::optional<ExchangeSocket>& socket, Take take) {
    mad::Octets<Offer::kSize + 1> room{};  // One more, so that a longer datagram shows.
    ref::UdpAddress from;
    for (int taken = 0; socket && taken < kDatagramsPerService; ++taken) {
      const auto bytes = socket->receive(room, from);
      if (!bytes) break;
      take(from, *bytes);
    }
  }

  // The side that connects.

  // The lowest, so that a program that starts again takes the place of its former self.
  [[nodiscard]] std::optional<std::uint8_t> free_channel(const Gid& ip) const {
    std::set<unsigned> taken;
    for (const auto& [id, call] : calls_) {
      if (call.peer.ip == ip) taken.insert(call.open.channel);
    }
    for (unsigned channel = 0; channel <= UINT8_MAX; ++channel) {
      if (!taken.contains(channel)) return static_cast<std::uint8_t>(channel);
    }
    return std::nullopt;
  }

  void send(const ref::UdpAddress& to, ExchangeType type, std::uint64_t id) {
    if (client_->send({to, {.type = type, .transaction_id = id}}) != 0) ++unsent_;
  }

  void send_request(Call& call) {
    call.next_send = now() + call.interval;
    if (call.closing) return send(call.peer, ExchangeType::kClose, call.open.transaction_id);
    if (client_->send({call.peer, call.open}) != 0) ++unsent_;
  }

  void run_timers(Call& call) {
    if (now() >= call.deadline) {
      return give_up(
          call,
          {ErrorCode::kTimedOut,
           fmt::format("{} did not answer the UDP exchange's {}", words_of(call.peer),
                       call.closing ? "CLOSE" : "OPEN"),
           "Check that it is up and runs this exchange, and that no firewall drops the port"});
    }
    if (now() < call.next_send) return;
    ++resent_;
    send_request(call);
  }

  void on_answer(const ref::UdpAddress& from, Bytes bytes) {
    const auto message = mad::find_exchange_message(bytes);
    if (!message) {
      ++malformed_;
      return;
    }
    const auto found = calls_.find(message->transaction_id);
    if (message->type == ExchangeType::kClose)
      send(from, ExchangeType::kClosed, message->transaction_id);
    if (found == calls_.end() || !on_message(found->second, *message)) ++unexpected_;
  }

  bool on_message(Call& call, const Offer& message) {
    const ExchangeType type = message.type;
    if (type == ExchangeType::kAccept && !call.closing) {
      on_accept(call, message);
    } else if (type == ExchangeType::kRefuse && !call.answer) {
      end(call, text::rejection_error(
                    words_of(call.peer),
                    {.reason = message.reason,
                     .private_data = {message.private_data.begin(), message.private_data.end()}}));
    } else if (type == ExchangeType::kInUse && !call.answer &&
               message.replaces != call.open.replaces) {
      env().log("replacing this host's earlier session on {}", words_of(call.peer));
      call.open.replaces = message.replaces;
      send_request(call);
    } else if (type == ExchangeType::kClose && !call.answer) {
      end(call, Error{ErrorCode::kDisconnected,
                      words_of(call.peer) + " closed the session before its ACCEPT came"});
    } else if (type == ExchangeType::kClose || (type == ExchangeType::kClosed && call.closing)) {
      end(call, std::nullopt);
    } else {
      return false;
    }
    return true;
  }

  void on_accept(Call& call, const Offer& accept) {
    if (call.answer) {
      // Only a device that has forgotten its first answer gives a different one.
      const bool same =
          accept.qpn == call.answer->qpn && accept.receive_psn == call.answer->receive_psn;
      if (!same) give_up(call, peer_rebooted(words_of(call.peer)));
      return;
    }
    Session& session = *call.session;
    if (auto active = take_answer(session, call.open, accept, call.qp); !active)
      return give_up(call, active.error());
    session.info.private_data.assign(accept.private_data.begin(), accept.private_data.end());
    call.answer = accept;
    call.next_send = call.deadline = kNever;
    send(call.peer, ExchangeType::kReady, call.open.transaction_id);
    env().sessions.established(session);
  }

  // The peer may have a session that we never heard of.
  void give_up(Call& call, Error error) {
    send(call.peer, ExchangeType::kClose, call.open.transaction_id);
    end(call, std::move(error));
  }

  void end(Call& call, std::optional<Error> error) {
    Session& session = *call.session;
    calls_.erase(std::uint64_t{call.open.transaction_id});
    env().sessions.closed(session, std::move(error));
  }

  // The side that listens.

  void advance_clock() {
    if (const ref::Ticks elapsed = clock_.advance(now()); elapsed > 0) responder_.tick(elapsed);
  }

  [[nodiscard]] std::optional<std::size_t> slot_of(const Session& session) const {
    for (const auto& [slot, visit] : visits_) {
      if (visit.session == &session) return slot;
    }
    return std::nullopt;
  }

  void act(const Step& step) {
    using Event = Step::Event;
    if (step.event == Event::kClosed) end_visit(step.slot, std::nullopt);
    if (step.event == Event::kReplaced)
      end_visit(step.slot, Error{ErrorCode::kDisconnected, "its host has opened a new session"});
    if (step.event == Event::kOpened || step.event == Event::kReplaced) on_open(step.slot);
    if (step.event == Event::kEstablished)
      env().sessions.established(*visits_.at(step.slot).session);
    if (step.send) answer(*step.send);
  }

  void answer(const ref::ExchangeDatagram& datagram) {
    if (server_->send(datagram) != 0) ++unsent_;
  }

  void on_open(std::size_t slot) {
    const Offer& open = responder_.received();
    auto path = path_to(open);
    if (!path) {
      env().log("refusing a peer, since {}", path.error().cause);
      return answer(*responder_.refuse(slot, RejectReason::kInvalidGid).send);
    }
    path->mtu = std::min(path->mtu, exchange().mtu.value_or(path->mtu));
    Session& session = env().sessions.requested(
        {.service = open.service_id,
         .qp =
             {.type = open.qp_type, .role = Role::kPassive, .path = *path, .dest_qp_num = open.qpn},
         .private_data = {open.private_data.begin(), open.private_data.end()}});
    visits_[slot] = {&session, open};
  }

  void end_visit(std::size_t slot, std::optional<Error> error) {
    const auto visit = visits_.extract(slot);
    if (!visit) return;
    Session& session = *visit.mapped().session;
    if (!error && !session.was_established)
      error = Error{ErrorCode::kDisconnected, "it closed before it was established"};
    env().sessions.closed(session, std::move(error));
  }

  std::optional<ExchangeSocket> client_;
  std::map<std::uint64_t, Call> calls_;  // By transaction ID.

  std::optional<ExchangeSocket> server_;
  std::vector<ServiceId> services_;
  std::vector<ref::ExchangeSlot> slots_;
  ref::ExchangeResponder responder_;
  std::map<std::size_t, Visit> visits_;
  data::TickClock clock_;

  std::uint64_t resent_ = 0;
  std::uint64_t malformed_ = 0;
  std::uint64_t unexpected_ = 0;
  std::uint64_t unsent_ = 0;
};

}  // namespace

std::unique_ptr<Driver> make_udp_exchange(const Environment& environment,
                                          const HostOptions& options) {
  return std::make_unique<UdpExchange>(environment, options);
}

}  // namespace fpgacm::host
