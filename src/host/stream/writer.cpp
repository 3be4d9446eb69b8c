// A StreamWriter: the stream's sender, with the caller's bytes as its source.
#include <algorithm>
#include <utility>

#include <fpgacm/stream.hpp>

#include "apps/app_runner.hpp"
#include "host/api/access.hpp"
#include "host/core.hpp"
#include "stream/sender.hpp"

namespace fpgacm {
namespace host {
namespace {

/// Lends the sender what the caller is in the middle of writing.
struct CallerSource final : data::Source {
  Result<std::size_t> read(MutableBytes out) override {
    const std::size_t count = std::min(out.size(), pending.size());
    std::copy_n(pending.begin(), count, out.begin());
    pending = pending.subspan(count);
    taken += count;
    return count;
  }
  [[nodiscard]] bool ended() const override { return finished; }
  [[nodiscard]] std::optional<std::uint64_t> size() const override { return announced; }

  std::optional<std::uint64_t> announced;
  Bytes pending;
  std::uint64_t taken = 0;
  bool finished = false;
};

}  // namespace

/// Every function but `core` needs the Host's turn.
class Outflow final : public Pump {
 public:
  explicit Outflow(std::shared_ptr<Core> core) : core_(std::move(core)) {}
  ~Outflow() {
    const Turn turn = core_->turn();
    core_->remove_pump(*this);
    connection_.reset();
    runner_.reset();
  }

  [[nodiscard]] Core& core() const { return *core_; }
  [[nodiscard]] std::uint64_t written() const { return source_->taken; }

  Result<> accept(const Session& request, const SendOptions& options) {
    Host host = Access::host(core_);
    const auto qp = host.create_qp({.type = request.info.qp.type, .role = Role::kPassive});
    if (!qp) return qp.error();
    auto source = std::make_unique<CallerSource>();
    source_ = source.get();
    source_->announced = options.size;
    const auto& endpoint = Access::endpoint(*qp);
    auto sender = data::StreamSender::open(*endpoint, request.info.private_data, std::move(source));
    if (!sender) return sender.error();
    sender_ = sender->get();
    runner_.emplace(endpoint, std::move(*sender));

    AcceptOptions accepting{options.qp, sender_->announcement()};
    accepting.qp.queue_pair = *qp;
    auto connection = host.start_accept(request.id, accepting);
    if (!connection) return connection.error();
    connection_ = std::move(*connection);
    session().quiet = true;
    core_->sessions().withdraw_events(session());
    core_->add_pump(*this, options.own_thread);
    return {};
  }

  Result<> write(Bytes bytes, Milliseconds timeout) {
    if (source_->finished) return text::invalid_argument("the stream has been finished");
    if (source_->announced && bytes.size() > *source_->announced - written()) {
      return text::invalid_argument(
          fmt::format("that is more than the {} bytes that were announced", *source_->announced));
    }
    source_->pending = bytes;
    Result<> taken = await([&] { return source_->pending.empty(); }, timeout);
    source_->pending = {};
    return taken;
  }

  Result<> finish(Milliseconds timeout) {
    if (source_->announced.value_or(written()) != written()) {
      return text::invalid_argument(fmt::format("{} bytes were announced, and only {} written",
                                                *source_->announced, written()));
    }
    source_->finished = true;
    return await([&] { return sender_->delivered(); }, timeout);
  }

  void pump(Time now) override {
    if (failure_ || session().state == Connection::State::kConnecting) return;
    // Also once it has closed: the completion of the end can come together with the DREQ.
    const Result<> served = session().was_established ? runner_->service(now) : Result<>{};
    if (session().state != Connection::State::kEstablished) {
      failure_ =
          session().error.value_or(Error{ErrorCode::kDisconnected, "the receiver disconnected"});
    } else if (!served) {
      failure_ = served.error();
      connection_->start_disconnect();
    }
  }
  [[nodiscard]] Time next_deadline() const override {
    return failure_ ? kNever : runner_->next_deadline();
  }

 private:
  Result<> await(const std::function<bool()>& done, Milliseconds timeout) {
    const Time deadline = core_->deadline_after(timeout);
    core_->run_until([&] { return done() || failure_; }, deadline);
    if (done()) return {};
    // Whatever ended the connection, so that kTimedOut and kCancelled always mean "try again".
    if (failure_) return Error{ErrorCode::kDisconnected, failure_->cause, failure_->next_step};
    if (core_->transport().now() < deadline) return core_->interruption();
    return Error{ErrorCode::kTimedOut, "the receiver took no more in time"};
  }

  [[nodiscard]] Session& session() const { return *core_->sessions().find(connection_->id()); }

  std::shared_ptr<Core> core_;
  std::optional<data::AppRunner> runner_;
  data::StreamSender* sender_ = nullptr;  ///< The runner owns it, and it owns the source.
  CallerSource* source_ = nullptr;
  std::optional<Connection> connection_;
  std::optional<Error> failure_;
};

}  // namespace host

StreamWriter::StreamWriter(std::unique_ptr<host::Outflow> outflow) : outflow_(std::move(outflow)) {}
StreamWriter::StreamWriter(StreamWriter&& other) noexcept = default;
StreamWriter& StreamWriter::operator=(StreamWriter&& other) noexcept = default;
StreamWriter::~StreamWriter() = default;

Result<> StreamWriter::write(Bytes bytes, Milliseconds timeout) {
  const host::Turn turn = outflow_->core().turn();
  return outflow_->write(bytes, timeout);
}

Result<> StreamWriter::finish(Milliseconds timeout) {
  const host::Turn turn = outflow_->core().turn();
  return outflow_->finish(timeout);
}

std::uint64_t StreamWriter::written() const {
  const host::Turn turn = outflow_->core().turn();
  return outflow_->written();
}

Result<StreamWriter> Host::send(const SendOptions& options, Milliseconds timeout) {
  const host::Turn turn = core_->turn();
  if (options.qp.queue_pair || options.qp.verbs_qp != nullptr || options.qp.handshake_only) {
    return text::invalid_argument("a stream makes its own queue pair");
  }
  const auto request = core_->await_request(core_->deadline_after(timeout));
  if (!request) return request.error();
  const ConnectionId id = (*request)->id;
  auto outflow = std::make_unique<host::Outflow>(core_);
  const Result<> accepted = outflow->accept(**request, options);
  if (accepted) return StreamWriter{std::move(outflow)};
  const std::string& cause = accepted.error().cause;
  const Bytes words{reinterpret_cast<const std::uint8_t*>(cause.data()),
                    std::min(cause.size(), sizeof(mad::Rej::private_data))};
  static_cast<void>(reject(id, words));  // Its sender may have given up already.
  return accepted.error();
}

}  // namespace fpgacm
