#include "device/session.hpp"

#include <utility>

#include "text/format.hpp"

namespace fpgacm::device {
namespace {

/// Takes messages and forgets them, so all of its receives can share one buffer.
class Discard final : public data::App {
 public:
  static constexpr std::size_t kLongestMessage = 1U << 20U;
  static constexpr unsigned kReceives = 4;

  Discard(data::Endpoint& endpoint, MutableBytes buffer) : endpoint_(endpoint), buffer_(buffer) {}

  static Result<std::unique_ptr<data::App>> open(data::Endpoint& endpoint) {
    const auto memory = endpoint.allocate(kLongestMessage, Access::kLocal);
    if (!memory) return memory.error();
    for (unsigned i = 0; i < kReceives; ++i) {
      if (auto posted = endpoint.post_receive(0, memory->bytes); !posted) return posted.error();
    }
    return std::unique_ptr<data::App>{std::make_unique<Discard>(endpoint, memory->bytes)};
  }

  Result<> on_completion(const Completion& /*completion*/) override {
    return endpoint_.post_receive(0, buffer_);
  }

 private:
  data::Endpoint& endpoint_;
  MutableBytes buffer_;
};

}  // namespace

Result<std::unique_ptr<Session>> Session::open(data::SoftAdapter& adapter, const ref::Event& event,
                                               const data::AppFactory& factory,
                                               std::vector<std::uint8_t>& reply) {
  auto session = std::make_unique<Session>();
  auto endpoint = adapter.create_at(event.qp.qp_num, event.qp.type, {});
  if (!endpoint) return endpoint.error();
  session->endpoint_ = std::move(*endpoint);
  if (factory) {
    auto opened = factory(*session->endpoint_, event.private_data);
    if (!opened) return opened.error();
    if (opened->private_data.size() > ref::kMaxRepData) {
      return text::invalid_argument(
          fmt::format("the app's private data is {} bytes, and a REP holds {}",
                      opened->private_data.size(), ref::kMaxRepData));
    }
    if (!opened->private_data.empty()) reply = std::move(opened->private_data);
    session->app_ = std::move(opened->app);
  }
  if (!session->app_) {
    auto discard = Discard::open(*session->endpoint_);
    if (!discard) return discard.error();
    session->app_ = std::move(*discard);
  }
  if (auto active = session->endpoint_->activate(event.qp); !active) return active.error();
  return session;
}

void Session::establish() {
  if (state_ == State::kOpened) state_ = State::kEstablished;
}

void Session::stop() {
  state_ = State::kStopped;
  pause_ = kNever;
  endpoint_->stop();
}

std::optional<Session::Ending> Session::run(Time now) {
  if (state_ == State::kOpened || state_ == State::kStopped) return std::nullopt;
  std::optional<Ending> ending = step(now);
  if (ending) stop();
  return ending;
}

std::optional<Session::Ending> Session::step(Time now) {
  if (state_ == State::kEstablished) {
    state_ = State::kRunning;
    pause_ = after(now, data::kPause);
    if (auto ending = judge(app_->start())) return ending;
  }
  while (const std::optional<Completion> completion = endpoint_->poll()) {
    const Completion::Status status = completion->status;
    if (status == Completion::Status::kFlushed) break;
    if (status != Completion::Status::kSuccess) {
      return Ending{data::completion_error(status), status == Completion::Status::kNoAck};
    }
    pause_ = after(now, data::kPause);
    if (auto ending = judge(app_->on_completion(*completion))) return ending;
  }
  if (!endpoint_->engine().running()) return Ending{refusal()};
  if (now < pause_) return std::nullopt;
  pause_ = kNever;
  return judge(app_->on_pause());
}

std::optional<Session::Ending> Session::judge(const Result<>& result) const {
  if (!result) return Ending{result.error()};
  if (app_->finished()) return Ending{};
  return std::nullopt;
}

/// A request that stops the queue pair has no completion of its own to say why.
Error Session::refusal() const {
  const ref::DataCounters& counters = endpoint_->engine().counters();
  if (counters.access_errors > 0) {
    return {ErrorCode::kProtocol, "the peer asked for memory that it may not reach",
            "Check its R_Key, address and length"};
  }
  if (counters.invalid_requests > 0) {
    return {ErrorCode::kProtocol, "the peer sent a request that is invalid or not supported",
            "Check its MTU, the lengths and order of its packets, and its READ depth"};
  }
  return data::completion_error(Completion::Status::kFlushed);
}

}  // namespace fpgacm::device
