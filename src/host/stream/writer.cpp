// A StreamWriter: the stream's sender, with the caller's bytes as its source.
#include <algorithm>
#include <chrono>
#include <utility>

#include <fpgacm/stream.hpp>

#include "data/stream/sender.hpp"
#include "host/api/access.hpp"
#include "host/api/equip.hpp"
#include "host/core.hpp"

namespace fpgacm {
namespace host {
namespace {

/// It leaves the offsets room, so that no count of bytes overflows.
constexpr std::uint64_t kLongestStream = std::uint64_t{1} << 63U;

/// What the caller has given, which outlasts the sender.
struct CallerInput {
  std::optional<std::uint64_t> announced;
  Bytes pending;  ///< What the caller is in the middle of writing.
  std::uint64_t taken = 0;
  std::uint64_t skipped = 0;
  std::uint64_t untold = 0;  ///< Of those.
  bool finished = false;
};

class CallerSource final : public data::Source {
 public:
  explicit CallerSource(CallerInput& input) : input_(input) {}

  Result<std::size_t> read(MutableBytes out) override {
    const std::size_t count = std::min(out.size(), input_.pending.size());
    std::copy_n(input_.pending.begin(), count, out.begin());
    input_.pending = input_.pending.subspan(count);
    input_.taken += count;
    return count;
  }
  [[nodiscard]] bool ended() const override { return input_.finished; }
  [[nodiscard]] std::optional<std::uint64_t> size() const override { return input_.announced; }
  [[nodiscard]] std::uint64_t dropped() const override { return input_.untold; }
  std::uint64_t take_dropped() override { return std::exchange(input_.untold, 0); }

 private:
  CallerInput& input_;
};

data::SenderOptions sender_options(const QpOptions& qp) {
  constexpr auto kLongest = std::chrono::duration_cast<Milliseconds>(kNever);
  if (!qp.liveness) return {};
  return {.liveness = std::min(*qp.liveness, kLongest)};
}

}  // namespace

/// Every function but `core` needs the Host's lock.
class OutgoingStream {
 public:
  explicit OutgoingStream(std::shared_ptr<Core> core) : core_(std::move(core)) {}

  [[nodiscard]] Core& core() const { return *core_; }
  [[nodiscard]] std::uint64_t written() const { return input_.taken; }

  Result<> accept(ConnectionId request, const SendOptions& options) {
    input_.announced = options.size;
    AcceptOptions accepting{options.qp};
    accepting.qp.app = data::AppRecipe::app_of([&](data::Endpoint& endpoint, Bytes offer) {
      return open_sender(endpoint, offer, sender_options(options.qp));
    });
    auto connection = Access::host(core_).start_accept(request, accepting);
    if (!connection) return connection.error();
    connection_ = std::move(*connection);
    session().quiet = true;
    core_->sessions().withdraw_events(session());
    if (options.own_thread && core_->backend() != Backend::kEmbedded) core_->loop().start_thread();
    return {};
  }

  Result<> write(Bytes bytes, Milliseconds timeout) {
    if (auto fits = check_room(bytes.size()); !fits) return fits;
    input_.pending = bytes;
    Result<> taken = await([&] { return input_.pending.empty(); }, timeout);
    input_.pending = {};
    return taken;
  }

  Result<> skip(std::uint64_t bytes) {
    if (auto fits = check_room(bytes); !fits) return fits;
    if (has_ended()) return disconnection();
    if (bytes > 0 && !can_skip_) {
      return Error{ErrorCode::kUnsupported, "this receiver cannot be told of dropped bytes",
                   "Upgrade it from fpgacm 0.2, or have it ask for a free-running stream"};
    }
    input_.skipped += bytes;
    input_.untold += bytes;
    return await([] { return true; }, {});
  }

  Result<> finish(Milliseconds timeout) {
    if (input_.announced.value_or(offset()) != offset()) {
      return text::invalid_argument(
          fmt::format("{} bytes were announced, and only {} written", *input_.announced, offset()));
    }
    input_.finished = true;
    return await([&] { return core_->apps().status(session()).finished; }, timeout);
  }

 private:
  Result<data::OpenedApp> open_sender(data::Endpoint& endpoint, Bytes offer,
                                      const data::SenderOptions& options) {
    auto sender =
        data::SourceSender::open(endpoint, offer, std::make_unique<CallerSource>(input_), options);
    if (!sender) return sender.error();
    can_skip_ = (*sender)->can_skip();
    std::vector<std::uint8_t> announcement = (*sender)->announcement();
    return data::OpenedApp{std::move(*sender), std::move(announcement)};
  }

  [[nodiscard]] std::uint64_t offset() const { return input_.taken + input_.skipped; }

  [[nodiscard]] Result<> check_room(std::uint64_t bytes) const {
    if (input_.finished) return text::invalid_argument("the stream has been finished");
    if (bytes <= input_.announced.value_or(kLongestStream) - offset()) return {};
    if (!input_.announced) return text::invalid_argument("that is more than a stream can hold");
    return text::invalid_argument(
        fmt::format("that is more than the {} bytes that were announced", *input_.announced));
  }

  [[nodiscard]] bool has_ended() const { return session().state > Connection::State::kEstablished; }

  // Whatever ended the connection, so that kTimedOut and kCancelled always mean "try again".
  [[nodiscard]] Error disconnection() const {
    const std::optional<Error>& error = session().error;
    if (!error) return {ErrorCode::kDisconnected, "the receiver disconnected"};
    return text::error(ErrorCode::kDisconnected, error->cause, text::Advice::of(*error));
  }

  Result<> await(const std::function<bool()>& done, Milliseconds timeout) {
    const Time deadline = core_->deadline_after(timeout);
    core_->run_until([&] { return done() || has_ended(); }, deadline);
    if (done()) return {};
    if (has_ended()) return disconnection();
    if (core_->transport().now() < deadline) return core_->interruption();
    return Error{ErrorCode::kTimedOut, "the receiver took no more in time"};
  }

  [[nodiscard]] Session& session() const { return *core_->sessions().find(connection_->id()); }

  std::shared_ptr<Core> core_;
  CallerInput input_;
  bool can_skip_ = false;
  std::optional<Connection> connection_;  ///< Last, since its app reads `input_`.
};

}  // namespace host

StreamWriter::StreamWriter(std::unique_ptr<host::OutgoingStream> outgoing)
    : outgoing_(std::move(outgoing)) {}
StreamWriter::StreamWriter(StreamWriter&& other) noexcept = default;
StreamWriter& StreamWriter::operator=(StreamWriter&& other) noexcept = default;
StreamWriter::~StreamWriter() = default;

Result<> StreamWriter::write(Bytes bytes, Milliseconds timeout) {
  const host::Lock lock = outgoing_->core().lock();
  return outgoing_->write(bytes, timeout);
}

Result<> StreamWriter::skip(std::uint64_t bytes) {
  const host::Lock lock = outgoing_->core().lock();
  return outgoing_->skip(bytes);
}

Result<> StreamWriter::finish(Milliseconds timeout) {
  const host::Lock lock = outgoing_->core().lock();
  return outgoing_->finish(timeout);
}

std::uint64_t StreamWriter::written() const {
  const host::Lock lock = outgoing_->core().lock();
  return outgoing_->written();
}

Result<StreamWriter> Host::send(const SendOptions& options, Milliseconds timeout) {
  const host::Lock lock = core_->lock();
  if (options.qp.queue_pair || options.qp.verbs_qp != nullptr || options.qp.handshake_only ||
      options.qp.app) {
    return text::invalid_argument("a stream makes its own queue pair");
  }
  const auto request = core_->await_request(core_->deadline_after(timeout));
  if (!request) return request.error();
  if ((*request)->info.qp.type == QpType::kXrc) {
    constexpr const char* kWords = "a stream needs RC or UC";
    return host::refuse(*core_, **request,
                        data::telling_peer({ErrorCode::kUnsupported, kWords}, kWords));
  }
  const ConnectionId id = (*request)->id;
  auto outgoing = std::make_unique<host::OutgoingStream>(core_);
  const Result<> accepted = outgoing->accept(id, options);
  if (accepted) return StreamWriter{std::move(outgoing)};
  static_cast<void>(reject(id));  // It may have been refused already, or have given up.
  return accepted.error();
}

}  // namespace fpgacm
