#include "device/session.hpp"

#include <utility>

#include "apps/test_apps.hpp"
#include "qp/srq.hpp"
#include "text/format.hpp"

namespace fpgacm::device {

Result<std::unique_ptr<Session>> Session::open(const ref::Event& event, std::uint64_t seed,
                                               const data::AppFactory& factory,
                                               std::vector<std::uint8_t>& reply) {
  auto session = std::make_unique<Session>();
  const data::Depths depths{.srqs = event.qp.type == QpType::kXrc ? kSrqs : 0};
  session->endpoint_ =
      std::make_shared<data::EngineEndpoint>(event.qp.qp_num, event.qp.type, depths, seed);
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
}

std::optional<Result<>> Session::run(Time now) {
  if (!established_ || !runner_) return std::nullopt;
  Result<> ending = runner_->service(now);
  if (ending && !runner_->finished()) return std::nullopt;
  stop();
  return ending;
}

}  // namespace fpgacm::device
