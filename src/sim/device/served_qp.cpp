#include "sim/device/served_qp.hpp"

#include <utility>

#include "data/apps/test_apps.hpp"
#include "data/qp/srq.hpp"
#include "text/format.hpp"

namespace fpgacm::device {

Result<std::unique_ptr<ServedQp>> ServedQp::open(const ref::Event& event, std::uint64_t seed,
                                                 const data::AppFactory& factory,
                                                 std::vector<std::uint8_t>& reply) {
  auto qp = std::make_unique<ServedQp>();
  const data::Depths depths{.srqs = event.qp.type == QpType::kXrc ? kSrqs : 0};
  qp->endpoint_ =
      std::make_shared<data::EngineEndpoint>(event.qp.qp_num, event.qp.type, depths, seed);
  if (factory) {
    auto runner = data::AppRunner::open(factory, qp->endpoint_, event.private_data, reply);
    if (!runner) return runner.error();
    qp->runner_ = std::move(*runner);
  }
  if (reply.size() > ref::kMaxRepData) {
    return text::invalid_argument(
        fmt::format("with the app's own, the private data is {} bytes, and a REP holds {}",
                    reply.size(), ref::kMaxRepData));
  }
  auto whole = data::reply_data(*qp->endpoint_, reply);
  if (!whole) return whole.error();
  reply = std::move(*whole);
  if (auto active = qp->endpoint_->activate(event.qp); !active) return active.error();
  return qp;
}

void ServedQp::expect_data() {
  if (runner_.has_app() || stopped_) return;
  // With no memory for it, the peer is told that no receive is ready, and tries again.
  if (auto discard = data::open_discard(*endpoint_, {})) {
    runner_ = {endpoint_, std::move(discard->app)};
  }
}

void ServedQp::stop() {
  stopped_ = true;
  runner_.end();
}

std::optional<Result<>> ServedQp::run(Time now) {
  if (!established_) return std::nullopt;
  Result<> ending = runner_.service(now);
  if (ending && !runner_.wants_to_close()) return std::nullopt;
  stop();
  return ending;
}

}  // namespace fpgacm::device
