#include "host/api/equip.hpp"

#include <algorithm>

#include "host/api/access.hpp"
#include "mad/qp_rules.hpp"
#include "qp/srq.hpp"

namespace fpgacm::host {
namespace {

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

}  // namespace

Result<> check_qp(const QpOptions& options) {
  const bool has_own = options.queue_pair || options.verbs_qp != nullptr;
  if ((has_own && options.handshake_only) || (options.queue_pair && options.verbs_qp != nullptr)) {
    return text::invalid_argument("set only one of queue_pair, verbs_qp and handshake_only");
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
  if (options.retry_count > 7 || options.rnr_retry_count > 7) {
    return text::invalid_argument("a retry count must be from 0 to 7");
  }
  if (options.min_rnr_timer > 31)
    return text::invalid_argument("min_rnr_timer must be from 0 to 31");
  return {};
}

Result<> equip(Core& core, Session& session, QpOptions& options) {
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

Result<> equip(Core& core, Session& session, AcceptOptions& options) {
  if (auto equipped = equip(core, session, options.qp); !equipped) return equipped;
  if (!session.endpoint) return {};
  auto reply = data::reply_data(*session.endpoint, options.private_data);
  if (!reply) {
    core.sessions().equip(session, nullptr);
    return reply.error();
  }
  options.private_data = std::move(*reply);
  return {};
}

}  // namespace fpgacm::host
