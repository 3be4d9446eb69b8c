// The TCP exchange of `ibv_rc_pingpong`: the client's line, the server's line, the client's "done".
// The socket then closes, so neither side learns when the other ends the connection.
#include <algorithm>
#include <array>
#include <cerrno>
#include <list>
#include <utility>

#include "host/backend/exchange/driver.hpp"
#include "host/backend/exchange/pingpong_line.hpp"
#include "host/backend/exchange/socket.hpp"

namespace fpgacm::host {
namespace {

using namespace std::chrono_literals;

constexpr std::string_view kLastWord{"done\0", 5};
constexpr Duration kPatience = 10s;  // For a client to finish its exchange.
// A Host sleeps only until something is readable, which a socket that has just connected is not.
constexpr Duration kWriteInterval = 2ms;
constexpr Duration kAcceptPause = 100ms;
constexpr std::size_t kMostTalks = 64;

// One exchange that is under way.
struct Talk {
  enum class Awaits : std::uint8_t { kRequest, kDecision, kAnswer, kDone };

  os::Descriptor socket;
  Awaits awaits = Awaits::kRequest;
  Time deadline = kNever;
  std::string peer = "the client";
  Session* session = nullptr;
  QpOptions qp;
  Offer ours;
  PingpongLine theirs;
  Psn send_psn;
  std::string input;
  std::string output;
};

Result<> check(const QpOptions& qp, Bytes private_data) {
  if (!private_data.empty()) return exchange_lacks(Exchange::kPingpong, "private data");
  if (qp.psn) return exchange_lacks(Exchange::kPingpong, "choice of the PSN to receive");
  return {};
}

Error socket_error(const std::string& peer, int error) {
  if (error != ECONNREFUSED) return text::system_error("cannot talk to " + peer, error);
  return {ErrorCode::kRejected, "nothing listens at " + peer, "Start the server first"};
}

Result<> flush(Talk& talk) {
  if (talk.output.empty()) return {};
  const ssize_t sent =
      send(talk.socket.get(), talk.output.data(), talk.output.size(), MSG_NOSIGNAL);
  if (sent < 0) return errno == EAGAIN ? Result<>{} : socket_error(talk.peer, errno);
  talk.output.erase(0, static_cast<std::size_t>(sent));
  return {};
}

// True once `input` has that many bytes. It never reads more.
Result<bool> fill(Talk& talk, std::size_t size) {
  std::array<char, PingpongLine::kSize> bytes{};
  const ssize_t got = recv(talk.socket.get(), bytes.data(), size - talk.input.size(), 0);
  if (got < 0 && errno == EAGAIN) return false;
  if (got < 0) return socket_error(talk.peer, errno);
  if (got == 0) {
    return Error{
        ErrorCode::kDisconnected, talk.peer + " hung up during the exchange",
        "See its output. On RoCE, ibv_rc_pingpong needs -g with the index of a RoCEv2 GID"};
  }
  talk.input.append(bytes.data(), static_cast<std::size_t>(got));
  return talk.input.size() == size;
}

class PingpongExchange final : public ExchangeDriver {
 public:
  using ExchangeDriver::ExchangeDriver;

  Result<> listen(ServiceId service) override {
    if (server_) return {};  // The exchange names no service, so all requests go to the first.
    auto opened = ExchangeSocket::open(SOCK_STREAM, bound(), exchange().port);
    if (!opened) return opened.error();
    if (const int error = opened->listen())
      return text::system_error("cannot listen for TCP", error);
    server_ = opened->release();
    service_ = service;
    return {};
  }

  Result<> connect(Session& session, const Peer& peer, const ConnectOptions& options,
                   Time deadline) override {
    if (options.qp_type != QpType::kRc)
      return exchange_lacks(Exchange::kPingpong, "QP type but RC");
    if (auto valid = check(options.qp, options.private_data); !valid) return valid;
    if (talks_.size() >= kMostTalks)
      return Error{ErrorCode::kExhausted, "too many exchanges are under way"};
    const auto address = address_of(peer);
    if (!address) return address.error();
    auto path = local_end(address->ip, options.path);
    if (!path) return path.error();
    const auto mtu = fixed_mtu(*path, options.path.mtu);
    if (!mtu) return mtu.error();
    path->mtu = *mtu;
    auto socket = ExchangeSocket::open(SOCK_STREAM, bound(), 0);
    if (!socket) return socket.error();
    if (const int error = socket->start_connect(*address))
      return socket_error(words_of(*address), error);
    talks_.push_back(
        {socket->release(), Talk::Awaits::kAnswer, deadline, words_of(*address), &session});
    introduce(talks_.back(), options.qp, *path);
    return {};
  }

  Result<> accept(Session& session, const AcceptOptions& options) override {
    if (auto valid = check(options.qp, options.private_data); !valid) return valid;
    const auto talk = find(session);
    const Path path = session.info.qp.path;
    introduce(*talk, options.qp, path);
    talk->awaits = Talk::Awaits::kDone;
    const Offer theirs = settle(*talk);
    Result<> done = activate(session, talk->ours, theirs, path, options.qp);
    if (done) done = flush(*talk);
    if (!done) fail(talk, done.error());
    return {};
  }

  Result<> reject(Session& session, Bytes private_data) override {
    if (auto valid = check({}, private_data); !valid) return valid;
    fail(find(session), cancelled());
    return {};
  }

  void close(Session& session, Time /*deadline*/) override {
    const auto talk = find(session);
    if (talk != talks_.end()) return fail(talk, cancelled());
    --connections_;
    env().sessions.closed(session);
  }

  void data_arrived(Session& /*session*/) override {}  // "done" is on its way.

  void service() override {
    admit();
    for (auto next = talks_.begin(); next != talks_.end();) {
      const auto talk = next++;
      const Result<bool> finished = advance(*talk);
      if (!finished) {
        fail(talk, finished.error());
      } else if (*finished) {
        ++connections_;
        env().sessions.established(*talk->session);
        talks_.erase(talk);
      }
    }
  }

  [[nodiscard]] Time next_deadline() const override {
    Time next = paused_until_.value_or(kNever);
    for (const Talk& talk : talks_) {
      next = std::min({next, talk.deadline, talk.output.empty() ? kNever : now() + kWriteInterval});
    }
    return next;
  }

  [[nodiscard]] std::vector<int> descriptors() const override {
    std::vector<int> all;
    if (has_room()) all.push_back(server_.get());
    for (const Talk& talk : talks_) {
      if (talk.awaits != Talk::Awaits::kDecision) all.push_back(talk.socket.get());
    }
    return all;
  }

  void add_counters(std::vector<Counter>& counters) const override {
    counters.push_back({"exchange.dropped.clients", dropped_});
  }

 private:
  using Talks = std::list<Talk>;

  [[nodiscard]] bool has_room() const {
    return server_ && !paused_until_ && talks_.size() < kMostTalks &&
           talks_.size() + connections_ < env().max_connections;
  }

  void admit() {
    if (paused_until_ && now() >= *paused_until_) paused_until_.reset();
    while (has_room()) {
      os::Descriptor socket{accept4(server_.get(), nullptr, nullptr, SOCK_NONBLOCK | SOCK_CLOEXEC)};
      // Out of descriptors, the listener stays readable and we would spin.
      if (!socket && errno != EAGAIN) paused_until_ = now() + kAcceptPause;
      if (!socket) return;
      talks_.push_back({std::move(socket), Talk::Awaits::kRequest, now() + kPatience});
    }
  }

  Talks::iterator find(const Session& session) {
    return std::find_if(talks_.begin(), talks_.end(),
                        [&](const Talk& talk) { return talk.session == &session; });
  }

  void introduce(Talk& talk, const QpOptions& options, const Path& path) {
    talk.qp = options;
    talk.ours = describe(*talk.session, options, path);
    talk.send_psn = talk.ours.receive_psn;  // It is random, and here it points the other way.
    // Any GID makes the stock program use a GRH, for which it needs -g.
    talk.output = encode(
        {path.local_lid, talk.ours.qpn, talk.send_psn, on_infiniband() ? Gid{} : path.local_gid});
  }

  // Turns both PSNs round. What the line does not carry is as the stock program has it.
  static Offer settle(Talk& talk) {
    talk.ours.receive_psn = talk.theirs.send_psn;
    return {.gid = talk.theirs.gid,
            .qpn = talk.theirs.qpn,
            .mtu = talk.ours.mtu,
            .receive_psn = talk.send_psn,
            .lid = talk.theirs.lid,
            .pkey = talk.ours.pkey,
            .responder_resources = 1,
            .initiator_depth = 1,
            .sl = talk.ours.sl};
  }

  // True once the exchange is over.
  Result<bool> advance(Talk& talk) {
    if (now() >= talk.deadline) {
      return Error{
          ErrorCode::kTimedOut,
          fmt::format("the exchange with {} did not finish in time", talk.peer),
          "Check that it is up and runs this exchange, and that no firewall drops the port"};
    }
    if (auto sent = flush(talk); !sent) return sent.error();
    if (talk.awaits == Talk::Awaits::kDecision || !talk.output.empty()) return false;
    if (talk.awaits == Talk::Awaits::kDone) return fill(talk, kLastWord.size());
    if (auto whole = fill(talk, PingpongLine::kSize); !whole || !*whole) return whole;
    const auto line = decode_pingpong_line(std::exchange(talk.input, {}));
    if (!line || !mad::is_data_qp(line->qpn)) {
      return Error{ErrorCode::kProtocol,
                   talk.peer + " did not send the address line of ibv_rc_pingpong"};
    }
    talk.theirs = *line;
    return talk.awaits == Talk::Awaits::kRequest ? on_request(talk) : on_answer(talk);
  }

  Result<bool> on_request(Talk& talk) {
    auto path = path_to({.gid = talk.theirs.gid, .lid = talk.theirs.lid, .pkey = kDefaultPKey});
    if (!path) return path.error();
    const auto mtu = fixed_mtu(*path);
    if (!mtu) return mtu.error();
    path->mtu = *mtu;
    talk.awaits = Talk::Awaits::kDecision;
    talk.session = &env().sessions.requested(
        {.service = service_,
         .qp = {.role = Role::kPassive, .path = *path, .dest_qp_num = talk.theirs.qpn}});
    return false;
  }

  Result<bool> on_answer(Talk& talk) {
    const Offer theirs = settle(talk);
    if (auto active = take_answer(*talk.session, talk.ours, theirs, talk.qp); !active)
      return active.error();
    talk.output = kLastWord;
    if (auto sent = flush(talk); !sent) return sent.error();
    return true;
  }

  void fail(Talks::iterator talk, const Error& error) {
    Session* session = talk->session;
    talks_.erase(talk);
    if (session != nullptr) return env().sessions.closed(*session, error);
    ++dropped_;
    const text::Advice next_step = text::Advice::of(error);
    env().log.advise(text::advice("dropping a client: {}{}{}", error.cause,
                                  next_step.empty() ? "" : ". ", next_step));
  }

  os::Descriptor server_;
  ServiceId service_;
  std::optional<Time> paused_until_;
  Talks talks_;
  std::size_t connections_ = 0;
  std::uint64_t dropped_ = 0;
};

}  // namespace

std::unique_ptr<Driver> make_pingpong_exchange(const Environment& environment,
                                               const HostOptions& options) {
  return std::make_unique<PingpongExchange>(environment, options);
}

}  // namespace fpgacm::host
