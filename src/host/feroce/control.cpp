// The host's side of FERoCE's control port. A request has no ID, and a second open is no repeat.
#include <arpa/inet.h>

#include <cerrno>
#include <functional>
#include <set>
#include <utility>

#include <fpgacm/feroce.hpp>

#include "host/backend/exchange/socket.hpp"
#include "os/sleep.hpp"
#include "port/routes.hpp"
#include "text/format.hpp"

namespace fpgacm::feroce {
namespace {

constexpr int kMostOpens = 2;  ///< Each may take a queue pair.
constexpr int kMostCloses = 4;
constexpr Milliseconds kWaitForSecondAnswer{200};
constexpr Milliseconds kLongestCall{86'400'000};

std::uint32_t ipv4_of(const Gid& gid) {
  return ntohl(port::socket_address(AF_INET, gid, 0).v4.sin_addr.s_addr);
}

std::uint16_t local_port_of(const host::ExchangeSocket& socket) {
  port::SocketAddress address{};
  socklen_t size = sizeof address;
  getsockname(socket.get(), &address.any, &size);
  return port::port_of(address);
}

}  // namespace

class Control::State {
 public:
  State(host::ExchangeSocket socket, const Path& path, const ControlOptions& options)
      : socket_(std::move(socket)),
        board_{path.remote_gid, options.port},
        timeout_(std::min(options.timeout, kLongestCall)),
        blank_{.sender = {.ipv4 = ipv4_of(path.local_gid)},
               .receiver = {.ipv4 = ipv4_of(path.remote_gid)},
               .port = local_port_of(socket_)} {}
  State(const State&) = delete;
  State& operator=(const State&) = delete;
  ~State() { static_cast<void>(close_all_but({})); }

  Result<Qpn> open(const Inlet& inlet) {
    if (ours_) return text::invalid_argument("a FERoCE control opens only one queue pair");
    ours_ = inlet.qpn();
    Message request = blank_;
    request.request = Request::kOpen;
    request.sender = {*ours_, inlet.psn(), inlet.rkey(), inlet.address(), blank_.sender.ipv4};
    const auto reply = ask(request, kMostOpens, [&](const Message& each) {
      return each.status == Status::kNoneFree || answers_open(each);
    });
    if (!reply) return reply.error();
    if (reply->status != Status::kDone) return refusal_of_open(reply->status);
    in_use_ = reply->sender.qpn;
    if (attempts_ > 1) close_second();
    return *in_use_;
  }

  [[nodiscard]] bool may_have_leaked() const { return may_have_leaked_; }

  Result<> start(const Generator& generator) const {
    if (!in_use_) return text::invalid_argument("FERoCE's generator needs an open queue pair");
    if (generator.message_size == 0 || generator.message_size % 4 != 0 || generator.messages == 0) {
      return text::invalid_argument(
          "FERoCE's generator sends one message or more, each of a multiple of 4 bytes");
    }
    Message request = blank_;
    request.receiver.qpn = *in_use_;
    request.start = generator;
    return send(request);
  }

  Result<> close(Qpn qpn) {
    if (!qpn.fits()) return text::invalid_argument("a QPN has only 24 bits");
    taken_.erase(qpn);  // Whatever comes of it: by a later try it may be another host's.
    if (in_use_ == qpn) in_use_.reset();
    Message request = blank_;
    request.request = Request::kClose;
    request.sender.qpn = ours_.value_or(Qpn{});
    request.receiver.qpn = qpn;
    // kWrongState says that it is closed already.
    const auto reply = ask(request, kMostCloses, [&](const Message& each) {
      return each.status == Status::kOutOfRange ||
             (has_own_fields(each) && each.request == Request::kClose && each.sender.qpn == qpn);
    });
    if (!reply) return reply.error();
    if (reply->status != Status::kOutOfRange) return {};
    return Error{ErrorCode::kRejected, fmt::format("FERoCE at {} has no QPN {}", board_.ip, qpn),
                 "Its QPNs count from 0x100"};
  }

  Result<> close_all_but(std::optional<Qpn> kept) {
    skip_old_replies();
    Result<> outcome;
    for (const Qpn qpn : std::set{taken_}) {
      if (qpn == kept) continue;
      if (auto closed = close(qpn); !closed) outcome = closed;
    }
    return outcome;
  }

 private:
  using Wanted = std::function<bool(const Message&)>;

  static bool has_own_fields(const Message& reply) {
    return reply.status == Status::kDone || reply.status == Status::kWrongState;
  }

  [[nodiscard]] bool answers_open(const Message& reply) const {
    return has_own_fields(reply) && reply.request == Request::kOpen &&
           reply.receiver.qpn == ours_ && reply.receiver.ipv4 == blank_.sender.ipv4;
  }

  [[nodiscard]] Error refusal_of_open(Status status) const {
    if (status == Status::kNoneFree) {
      return {ErrorCode::kExhausted, fmt::format("FERoCE at {} has no queue pair free", board_.ip),
              "Close one that a crashed host has left, or reset the board"};
    }
    return {
        ErrorCode::kRejected,
        fmt::format("FERoCE at {} refused to open a queue pair, as in the wrong state", board_.ip),
        "Try again, or reset the board: a request 'to RTS' from any host leaves it so"};
  }

  /// If the first open's answer was only late, the second has taken a queue pair too.
  void close_second() {
    const auto second = await(os::steady_now() + kWaitForSecondAnswer, [&](const Message& each) {
      return each.status == Status::kNoneFree || (answers_open(each) && each.sender.qpn != in_use_);
    });
    may_have_leaked_ = !close_all_but(in_use_) || !second;
  }

  Result<Message> ask(const Message& request, int most, const Wanted& wanted) {
    skip_old_replies();
    for (attempts_ = 1; attempts_ <= most; ++attempts_) {
      if (auto sent = send(request); !sent) return sent.error();
      if (auto reply = await(os::steady_now() + Duration{timeout_} / most, wanted)) return *reply;
    }
    if (request.request == Request::kClose) {
      return Error{ErrorCode::kTimedOut,
                   fmt::format("FERoCE at {} did not answer the close of its QPN {}",
                               host::words_of(board_), request.receiver.qpn),
                   "It stays taken until it is closed, or the board is reset"};
    }
    return Error{ErrorCode::kTimedOut,
                 fmt::format("FERoCE at {} did not answer an open within {} ms",
                             host::words_of(board_), timeout_.count()),
                 fmt::format("Check its address, and that a firewall lets UDP in to our port {}. "
                             "With no queue pair free, it answers only the host that it last did",
                             blank_.port)};
  }

  /// Such as a refusal that was meant for another host.
  void skip_old_replies() {
    await(os::steady_now(), [](const Message&) { return false; });
  }

  Result<> send(const Message& request) const {
    const Datagram bytes = encode(request);
    const port::SocketAddress to = port::socket_address(AF_INET, board_.ip, board_.port);
    if (sendto(socket_.get(), bytes.data(), bytes.size(), 0, &to.any, sizeof to) >= 0) return {};
    const int failure = errno;
    return text::system_error("cannot send to " + host::words_of(board_), failure);
  }

  std::optional<Message> await(Time deadline, const Wanted& wanted) {
    constexpr int kBatch = 1024;  // So that a flood cannot hold off the deadline.
    do {
      os::wait_readable(std::array{socket_.get()}, deadline);
      std::array<std::uint8_t, sizeof(Datagram) + 1> room{};
      ref::UdpAddress from;
      for (int i = 0; i < kBatch; ++i) {
        const std::optional<Bytes> bytes = socket_.receive(room, from);
        if (!bytes) break;
        // A reply comes from another port than its request went to.
        const std::optional<Message> reply = from.ip == board_.ip ? decode(*bytes) : std::nullopt;
        if (!reply) continue;
        note_if_opened(*reply);
        if (wanted(*reply)) return reply;
      }
    } while (os::steady_now() < deadline);
    return std::nullopt;
  }

  void note_if_opened(const Message& reply) {
    if (!answers_open(reply) || reply.status != Status::kDone) return;
    if (reported_.insert(reply.sender.qpn).second) taken_.insert(reply.sender.qpn);
  }

  host::ExchangeSocket socket_;
  const ref::UdpAddress board_;
  const Milliseconds timeout_;
  const Message blank_;  ///< What every request has.
  int attempts_ = 0;     ///< Of the last `ask`.

  std::optional<Qpn> ours_;
  // These three are the board's QPNs.
  std::set<Qpn> reported_;
  std::set<Qpn> taken_;
  std::optional<Qpn> in_use_;
  bool may_have_leaked_ = false;
};

Result<Control> Control::create(const Path& path, const ControlOptions& options) {
  if (!path.local_gid.is_ipv4() || !path.remote_gid.is_ipv4())
    return text::invalid_argument("FERoCE has only IPv4", "Give the board's IPv4 address");
  // A refusal goes to where the reply before it went, and so is heard only if runs keep to one
  // port. Any serves for all else, as with a second board.
  auto socket = host::ExchangeSocket::open(SOCK_DGRAM, path.local_gid, kHostPort);
  if (!socket) socket = host::ExchangeSocket::open(SOCK_DGRAM, path.local_gid, 0);
  if (!socket) return socket.error();
  return Control{std::make_unique<State>(std::move(*socket), path, options)};
}

Control::Control(std::unique_ptr<State> state) : state_(std::move(state)) {}
Control::Control(Control&& other) noexcept = default;
Control& Control::operator=(Control&& other) noexcept = default;
Control::~Control() = default;

Result<Qpn> Control::open(const Inlet& inlet) { return state_->open(inlet); }
bool Control::may_have_leaked() const { return state_->may_have_leaked(); }
Result<> Control::start(const Generator& generator) { return state_->start(generator); }
Result<> Control::close() { return state_->close_all_but({}); }
Result<> Control::close(Qpn qpn) { return state_->close(qpn); }

}  // namespace fpgacm::feroce
