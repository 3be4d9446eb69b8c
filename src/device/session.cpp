#include "device/session.hpp"

#include <utility>

#include "data/srq.hpp"
#include "data/test_apps.hpp"
#include "text/format.hpp"

namespace fpgacm::device {

Result<std::unique_ptr<Session>> Session::open(data::SoftAdapter& adapter, const ref::Event& event,
                                               const data::AppFactory& factory,
                                               std::vector<std::uint8_t>& reply) {
  auto session = std::make_unique<Session>();
  auto endpoint = adapter.create_at(event.qp.qp_num, event.qp.type, {.srqs = kSrqs});
  if (!endpoint) return endpoint.error();
  session->endpoint_ = std::move(*endpoint);
  std::unique_ptr<data::App> app;
  if (factory && event.qp.type != QpType::kXrc) {  // An app sends, and an XRC target cannot.
    auto opened = factory(*session->endpoint_, event.private_data);
    if (!opened) return opened.error();
    if (opened->private_data.size() > ref::kMaxRepData) {
      return text::invalid_argument(
          fmt::format("the app's private data is {} bytes, and a REP holds {}",
                      opened->private_data.size(), ref::kMaxRepData));
    }
    if (!opened->private_data.empty()) reply = std::move(opened->private_data);
    app = std::move(opened->app);
  }
  auto whole = data::reply_data(*session->endpoint_, reply);
  if (!whole) return whole.error();
  reply = std::move(*whole);
  if (auto active = session->endpoint_->activate(event.qp); !active) return active.error();
  if (app) session->runner_.emplace(session->endpoint_, std::move(app));
  return session;
}

void Session::establish() { established_ = true; }

void Session::expect_data() {
  if (runner_ || stopped_) return;
  // With no memory for it, the peer is told that no receive is ready, and tries again.
  if (auto discard = data::open_discard(*endpoint_, {}))
    runner_.emplace(endpoint_, std::move(discard->app));
}

void Session::stop() {
  stopped_ = true;
  runner_.reset();
  endpoint_->stop();
}

std::optional<Session::Ending> Session::run(Time now) {
  if (!established_ || !runner_) return std::nullopt;
  const Result<> served = runner_->service(now);
  const Completion::Status status = runner_->last_status();
  Ending ending{.peer_is_dead = status == Completion::Status::kNoAck};
  if (!served && status != Completion::Status::kFlushed) {
    ending.error = served.error();
  } else if (!endpoint_->engine().running()) {
    ending.error = refusal();
  } else if (!runner_->finished()) {
    return std::nullopt;
  }
  stop();
  return ending;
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
