// A StreamWriter: the stream's sender, with the caller's bytes or frames as its source.
#include <algorithm>
#include <chrono>
#include <utility>

#include <fpgacm/stream.hpp>

#include "data/stream/sender.hpp"
#include "host/api/access.hpp"
#include "host/api/equip.hpp"
#include "host/core.hpp"
#include "host/stream/caller_input.hpp"

namespace fpgacm {
namespace host {
namespace {

/// It leaves the offsets room, so that no count of bytes overflows.
constexpr std::uint64_t kLongestStream = std::uint64_t{1} << 63U;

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
    is_of_frames_ = options.frames;
    AcceptOptions accepting{options.qp, options.private_data};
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
    return hand_over(bytes, timeout);
  }

  Result<> write_frame(const data::FrameSource::Outline& frame, Bytes data, Milliseconds timeout) {
    if (auto open = check_open(/*for_frames=*/true); !open) return open;
    if (data.empty() || data.size() > kLongestFrame) {
      return text::invalid_argument(fmt::format(
          "a frame has from 1 to {} bytes, and this one has {}", kLongestFrame, data.size()));
    }
    if (input_.frame.value_or(frame) != frame) return unfinished_frame();
    const bool is_new = !input_.frame;
    const std::uint64_t taken_before = input_.taken;
    input_.frame = frame;
    Result<> taken = hand_over(data, timeout);
    if (is_new && input_.taken == taken_before) input_.frame.reset();
    return taken;
  }

  Result<> drop_frames(std::uint32_t count) {
    if (auto open = check_open(/*for_frames=*/true); !open) return open;
    if (has_ended()) return disconnection();
    if (count > 0) input_.frame.reset();
    frames_->drop(count);
    return await([] { return true; }, {});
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
    if (input_.frame && !has_ended()) return unfinished_frame();
    input_.finished = true;
    return await([&] { return core_->apps().status(session()).finished; }, timeout);
  }

 private:
  Result<data::OpenedApp> open_sender(data::Endpoint& endpoint, Bytes offer,
                                      const data::SenderOptions& options) {
    auto sender = data::SourceSender::open(endpoint, offer, make_source(), options);
    if (!sender) return sender.error();
    can_skip_ = (*sender)->can_skip();
    std::vector<std::uint8_t> announcement = (*sender)->announcement();
    return data::OpenedApp{std::move(*sender), std::move(announcement)};
  }

  std::unique_ptr<data::Source> make_source() {
    if (!is_of_frames_) return std::make_unique<CallerBytes>(input_);
    auto frames = std::make_unique<CallerFrames>(input_);
    frames_ = frames.get();
    return frames;
  }

  Result<> hand_over(Bytes bytes, Milliseconds timeout) {
    input_.pending = bytes;
    Result<> taken = await([&] { return input_.pending.empty(); }, timeout);
    input_.pending = {};
    return taken;
  }

  static Error unfinished_frame() {
    return text::invalid_argument("the last frame is not all written", "Give it again, or drop it");
  }

  [[nodiscard]] Result<> check_open(bool for_frames) const {
    if (input_.finished) return text::invalid_argument("the stream has been finished");
    if (for_frames == is_of_frames_) return {};
    return text::invalid_argument(is_of_frames_ ? "this stream is of frames, and not of bytes"
                                                : "this stream is of bytes, and not of frames");
  }

  [[nodiscard]] std::uint64_t offset() const { return input_.taken + input_.skipped; }

  [[nodiscard]] Result<> check_room(std::uint64_t bytes) const {
    if (auto open = check_open(/*for_frames=*/false); !open) return open;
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
  bool is_of_frames_ = false;
  CallerFrames* frames_ = nullptr;        ///< The sender's, until the connection `has_ended`.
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

Result<> StreamWriter::write_frame(std::uint16_t channel, std::uint64_t tag, Bytes data,
                                   Milliseconds timeout) {
  const host::Lock lock = outgoing_->core().lock();
  return outgoing_->write_frame({tag, data.size(), channel}, data, timeout);
}

Result<> StreamWriter::drop_frames(std::uint32_t count) {
  const host::Lock lock = outgoing_->core().lock();
  return outgoing_->drop_frames(count);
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
  if (options.frames && options.size) {
    return text::invalid_argument("a stream of frames announces no size");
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
