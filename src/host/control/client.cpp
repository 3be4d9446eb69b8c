#include "host/control/client.hpp"

#include <algorithm>
#include <chrono>
#include <tuple>
#include <utility>

#include "host/api/access.hpp"
#include "host/common/default_service.hpp"
#include "host/control/failures.hpp"
#include "host/control/identity.hpp"
#include "text/format.hpp"
#include "text/register_number.hpp"

namespace fpgacm::host {
namespace {

using namespace std::chrono_literals;
using Status = Completion::Status;

// After this long the board may have rebooted or hung up. An access would then be left in doubt,
// so an empty WRITE goes first.
constexpr Duration kIdle = 20ms;
// For that WRITE, for a DREP, and for the address of a bus error from a board that has hung up.
constexpr Milliseconds kBriefWait = 500ms;
// Another program's access frees its slot within moments, and a dead one's is taken from it.
constexpr Duration kFirstWaitForSlot = 10ms;
constexpr Duration kLongestWaitForSlot = 1s;

std::vector<std::uint8_t> request_data(std::optional<std::uint64_t> key) {
  if (!key) return {};
  std::vector<std::uint8_t> bytes(mad::KeyRecord::kSize);
  std::ignore = mad::encode_at(mad::KeyRecord{.key = *key}, bytes);  // No field can overflow.
  return bytes;
}

Error another_board(const std::string& peer, Guid ours, Guid theirs) {
  return {ErrorCode::kUnknownPeer,
          fmt::format("{} was the board {}, and is now {}", peer, ours, theirs),
          "If that is the board that you mean, open its registers anew"};
}

class Turn {
 public:
  explicit Turn(bool& is_busy) : is_busy_(is_busy) { is_busy_ = true; }
  Turn(const Turn&) = delete;
  Turn& operator=(const Turn&) = delete;
  ~Turn() { is_busy_ = false; }

 private:
  bool& is_busy_;
};

}  // namespace

Result<std::unique_ptr<RegisterClient>> RegisterClient::open(std::shared_ptr<Core> core,
                                                             const Peer& peer,
                                                             ControlOptions options) {
  if (!options.key) {
    const auto key = text::key_from_environment();
    if (!key) return key.error();
    options.key = *key;
  }
  std::unique_ptr<RegisterClient> client{new RegisterClient{std::move(core), peer, options}};
  const std::shared_ptr<Core> held = client->core_;
  const Lock lock = held->lock();
  if (!held->has_cm()) {
    return Error{ErrorCode::kUnsupported, "registers need the CM, which this Host does without",
                 "Open a Host with no exchange"};
  }
  if (auto connected = client->connect(); !connected) return connected.error();
  return client;
}

Window RegisterClient::window() const {
  const Lock lock = core_->lock();
  return window_;
}

Result<> RegisterClient::read(std::uint64_t address, MutableBytes out, std::size_t& done) {
  return access(address, out.size(), done,
                [&](Transfer& transfer) { return transfer.read(address, out); });
}

Result<> RegisterClient::write(std::uint64_t address, Bytes bytes) {
  std::size_t done = 0;
  return access(address, bytes.size(), done,
                [&](Transfer& transfer) { return transfer.write(address, bytes); });
}

Result<BoardInfo> RegisterClient::info() {
  return Access::host(core_).identify(peer_, {.path = options_.path, .timeout = options_.timeout});
}

void RegisterClient::disconnect() {
  const Lock lock = core_->lock();
  if (!take_turn()) return;
  const Turn turn{is_busy_};
  if (connection_) std::ignore = connection_->disconnect(std::min(kBriefWait, options_.timeout));
  hang_up();
}

template <class Start>
Result<> RegisterClient::access(std::uint64_t address, std::size_t size, std::size_t& done,
                                Start start) {
  const Lock lock = core_->lock();
  if (auto ours = take_turn(); !ours) return ours;
  const Turn turn{is_busy_};
  if (auto sure = make_sure_of_connection(); !sure) {
    Error error = sure.error();
    error.cause += fmt::format("; the access at {} was not sent", text::address(address));
    return error;
  }
  if (auto fits = window_.check(address, size); !fits || size == 0) return fits;
  Transfer transfer = new_transfer();
  Result<> outcome = start(transfer);
  if (outcome) outcome = run(transfer, options_.timeout);
  done = transfer.progress().done;
  return outcome ? outcome : give_up(transfer.progress(), outcome.error());
}

Result<> RegisterClient::take_turn() {
  if (core_->loop().is_inherited()) return core_->interruption();
  if (!is_busy_ || core_->run_until([&] { return !is_busy_; })) return {};
  return core_->interruption();
}

Result<> RegisterClient::connect() {
  const Time deadline = core_->deadline_after(options_.timeout);
  const auto choice = control_service(peer_, core_->transport().port().lid, false);
  for (Duration wait = kFirstWaitForSlot;; wait *= 2) {
    const Result<> connected =
        try_services(choice, [&](ServiceId service) { return connect_to(service, deadline); });
    if (connected) return {};
    hang_up();
    const Time again = after(now(), wait);
    if (!has_no_free_slot(connected.error()) || wait > kLongestWaitForSlot ||
        after(again, wait) >= deadline) {
      return control_refused(connected.error(), to_string(peer_), options_.key.has_value());
    }
    core_->run_until([] { return false; }, again);
    if (now() < again) return core_->interruption();
  }
}

// A queue pair of its own each time, so that nothing late can pass for an answer.
Result<> RegisterClient::connect_to(ServiceId service, Time deadline) {
  hang_up();
  Host host = Access::host(core_);
  auto queue_pair = host.create_qp({.send_depth = Transfer::kDepth, .receive_depth = 0});
  if (!queue_pair) return queue_pair.error();
  const auto staging = queue_pair->allocate(Transfer::kStagingSize);
  if (!staging) return staging.error();
  QpOptions qp{.queue_pair = *queue_pair, .responder_resources = 0, .initiator_depth = 1};
  // So that the retries last as long as the timeout. Our engine resends much sooner all the same,
  // and an adapter does not, so there only a longer timeout than usual is worth the slower resend.
  if (queue_pair->verbs() == nullptr || options_.timeout > kDefaultTimeout)
    qp.ack_timeout = std::clamp<Milliseconds>(options_.timeout / (qp.retry_count + 1), 1ms, 1h);
  const Duration left = deadline - now();
  auto connection = host.start_connect(
      peer_, service,
      {.qp = qp,
       .path = options_.path,
       .private_data = request_data(options_.key),
       .timeout = deadline == kNever ? kForever : std::chrono::ceil<Milliseconds>(left)});
  if (!connection) return connection.error();
  Session& session = *core_->sessions().find(connection->id());
  session.quiet = true;
  // So that an adapter sends a lost request again several times within the timeout.
  if (deadline != kNever) session.liveness = options_.timeout;
  core_->sessions().withdraw_events(session);
  if (auto established = connection->wait_established(); !established) return established;
  const Guid guid = session.info.remote_ca_guid;
  if (guid_.value_or(guid) != guid) return another_board(to_string(peer_), *guid_, guid);
  guid_ = guid;
  const auto window = Window::in(session.info.private_data, to_string(peer_));
  if (!window) return window.error();
  queue_pair_ = std::move(*queue_pair);
  connection_ = std::move(*connection);
  staging_ = staging->bytes;
  window_ = *window;
  port_before_ = core_->port_health().baseline();
  last_answer_ = now();
  return {};
}

Result<> RegisterClient::make_sure_of_connection() {
  if (is_connected() && now() - last_answer_ < kIdle) return {};
  if (is_connected()) {
    Transfer probe = new_transfer();
    Result<> answered = probe.write(0, {});
    if (answered) answered = run(probe, std::min(kBriefWait, options_.timeout));
    if (answered && is_connected()) return {};
    if (!answered && answered.error().code == ErrorCode::kCancelled) {
      hang_up();
      return answered;
    }
  }
  if (connection_)
    core_->log()("{} has rebooted or hung up: connecting to its registers again", to_string(peer_));
  return connect();
}

Result<> RegisterClient::run(Transfer& transfer, Milliseconds timeout) {
  const std::uint32_t wakes = core_->loop().wakes_answered();
  for (;;) {
    // Sent at once, so that the rest of serving the Host overlaps with the board's work.
    if (core_->transport().port().carries_data) (*core_->adapter())->service();
    const Time deadline = core_->deadline_after(timeout);
    if (!core_->run_until([&] { return transfer.poll(); }, deadline)) {
      if (now() < deadline) return core_->interruption();
      return text::error(
          ErrorCode::kTimedOut,
          fmt::format("{} did not answer within {}", to_string(peer_), text::duration(timeout)),
          text::advice("Check that it is up, and that its bus does not hang; {} waits longer",
                       OptionId::kTimeout));
    }
    if (const auto status = transfer.progress().failure) {
      if (status != Status::kFlushed) return data::completion_error(*status);
      return connection_->why_closed().value_or(data::completion_error(*status));
    }
    last_answer_ = now();
    if (transfer.is_done()) return {};
    if (core_->loop().answer_wake(wakes)) return core_->interruption();
    if (auto posted = transfer.post(); !posted) return posted;
  }
}

Error RegisterClient::give_up(const Progress& progress, const Error& why) {
  hang_up();
  if (!progress.failure || progress.failure == Status::kNoAck)
    return access_in_doubt(progress, core_->port_health().diagnosed(why, port_before_));
  // A board that has sent a NAK is there, and worth the wait.
  const Milliseconds wait =
      progress.failure == Status::kFlushed ? kBriefWait : std::max(kBriefWait, options_.timeout);
  const auto identity = ask_identity(*core_, peer_, {.path = options_.path, .timeout = wait});
  return access_refused(progress, to_string(peer_),
                        identity ? std::optional{*identity} : std::nullopt)
      .value_or(access_in_doubt(progress, why));
}

// This stops the queue pair, so that nothing is sent once its caller has been told of a failure.
void RegisterClient::hang_up() {
  connection_.reset();
  queue_pair_.reset();
}

bool RegisterClient::is_connected() const {
  return connection_ && connection_->state() == Connection::State::kEstablished;
}

Transfer RegisterClient::new_transfer() const {
  return {*Access::endpoint(*queue_pair_), staging_, window_};
}

}  // namespace fpgacm::host
