#include "host/api/equip.hpp"

#include <algorithm>
#include <chrono>
#include <tuple>
#include <utility>
#include <vector>

#include "data/qp/srq.hpp"
#include "host/api/access.hpp"
#include "mad/exchange.hpp"
#include "mad/qp_rules.hpp"

namespace fpgacm::host {
namespace {

constexpr std::chrono::microseconds kShortestAckTimeout{8};
constexpr std::chrono::microseconds kLongestAckTimeout = std::chrono::hours{1};

Result<std::shared_ptr<data::Endpoint>> endpoint_for(Core& core, data::Adapter& adapter,
                                                     const QpAttributes& wanted,
                                                     const QpOptions& options) {
  if (options.verbs_qp != nullptr) return adapter.adopt(options.verbs_qp);
  if (!options.queue_pair) return adapter.create(wanted.type, wanted.role, {});
  if (Access::core(*options.queue_pair).get() != &core) {
    return text::invalid_argument("the queue pair belongs to another Host");
  }
  return Access::endpoint(*options.queue_pair);
}

Error cannot_probe() {
  return text::invalid_argument(
      "liveness needs an RC queue pair that fpgacm made, and that can send");
}

Result<> give_qp(Core& core, Session& session, QpOptions& options) {
  if (options.ack_timeout && session.info.qp.type != QpType::kUc) {
    session.ack_timeout = mad::exponent_of(*options.ack_timeout);
  } else if (options.ack_timeout && session.info.qp.role == Role::kActive) {
    // A listener's options are for whatever type its peers choose.
    return text::invalid_argument("UC has no ACKs, and so no ACK timeout");
  }
  if (options.handshake_only) return {};
  const auto adapter = core.adapter();
  if (!adapter) return adapter.error();
  const QpAttributes& wanted = session.info.qp;
  const auto endpoint = endpoint_for(core, **adapter, wanted, options);
  if (!endpoint) return endpoint.error();
  if ((*endpoint)->type() != wanted.type) {
    return text::invalid_argument(fmt::format("the queue pair is {}, but the connection is {}",
                                              (*endpoint)->type(), wanted.type));
  }
  if (core.sessions().find((*endpoint)->qpn()) != nullptr) {
    return text::invalid_argument("the queue pair already serves another connection");
  }
  if (options.liveness && !(*endpoint)->can_probe()) return cannot_probe();
  core.sessions().equip(session, *endpoint);
  if (options.liveness) core.watch_liveness(session, *options.liveness);
  const data::AdapterLimits limits = (*adapter)->limits();
  options.responder_resources = std::min(options.responder_resources, limits.responder_resources);
  options.initiator_depth = std::min(options.initiator_depth, limits.initiator_depth);
  session.ack_delay = limits.ack_delay;
  options.queue_pair.reset();
  return {};
}

Result<> give_app(Core& core, Session& session, QpOptions& options,
                  std::vector<std::uint8_t>& private_data) {
  const std::optional<App> app = std::exchange(options.app, std::nullopt);
  if (!app) return {};
  auto runner = data::AppRunner::open(data::AppRecipe::in(*app)->factory, session.endpoint,
                                      session.info.private_data, private_data);
  if (!runner) return runner.error();
  core.apps().add(session.id, std::move(*runner));
  return {};
}

}  // namespace

Result<> check_qp(const QpOptions& options) {
  const bool has_own = options.queue_pair || options.verbs_qp != nullptr;
  if ((has_own && options.handshake_only) || (options.queue_pair && options.verbs_qp != nullptr)) {
    return text::invalid_argument("set only one of queue_pair, verbs_qp and handshake_only");
  }
  if (options.app && (options.handshake_only || options.verbs_qp != nullptr)) {
    return text::invalid_argument("an app needs a queue pair that fpgacm made");
  }
  if (options.app && data::AppRecipe::in(*options.app) == nullptr) {
    return text::invalid_argument("the app has been moved from");
  }
  if (options.qpn && !options.handshake_only) {
    return text::invalid_argument("a QPN can be chosen only with handshake_only");
  }
  if (options.qpn && !mad::is_data_qp(*options.qpn)) {
    return text::invalid_argument(
        fmt::format("QPN {} cannot carry data: those run from 2 to 0xfffffe", *options.qpn));
  }
  if (options.psn && !options.psn->fits()) return text::invalid_argument("a PSN has only 24 bits");
  if (options.liveness && options.liveness < Milliseconds{1})
    return text::invalid_argument("liveness must be at least 1 ms");
  if (options.liveness && options.handshake_only) return cannot_probe();
  if (options.ack_timeout &&
      (options.ack_timeout < kShortestAckTimeout || options.ack_timeout > kLongestAckTimeout)) {
    return text::invalid_argument("the ACK timeout must be from 8 us to an hour");
  }
  if (options.retry_count > 7 || options.rnr_retry_count > 7) {
    return text::invalid_argument("a retry count must be from 0 to 7");
  }
  if (options.min_rnr_timer > 31)
    return text::invalid_argument("min_rnr_timer must be from 0 to 31");
  return {};
}

Result<> equip(Core& core, Session& session, ConnectOptions& options) {
  session.traffic_class = options.path.traffic_class;
  if (auto given = give_qp(core, session, options.qp); !given) return given;
  return give_app(core, session, options.qp, options.private_data);
}

Result<> equip(Core& core, Session& session, AcceptOptions& options) {
  if (auto given = give_qp(core, session, options.qp); !given) return given;
  if (auto given = give_app(core, session, options.qp, options.private_data); !given) return given;
  if (!session.endpoint) return {};
  auto reply = data::reply_data(*session.endpoint, options.private_data);
  if (!reply) return reply.error();
  options.private_data = std::move(*reply);
  return {};
}

void unequip(Core& core, Session& session) {
  core.apps().remove(session.id);
  core.sessions().equip(session, nullptr);
  session.ack_timeout.reset();
  session.liveness = kNever;
}

Error refuse(Core& core, Session& session, Error error) {
  std::vector<std::uint8_t> words = data::refusal_for(error);
  if (!core.has_cm()) {
    const bool has_room = core.exchange() == Exchange::kUdp;
    words.resize(std::min(words.size(), has_room ? sizeof(mad::ExchangeMessage::private_data) : 0));
  }
  core.sessions().disown(session);
  std::ignore = (*core.driver())->reject(session, words);  // Then its sender times out.
  return error;
}

}  // namespace fpgacm::host
