#include "tools/replay/player.hpp"

namespace fpgacm::replay {

std::optional<RejectReason> refusal_of(const Script& script, const Step& req) {
  if (!req.reply || script.steps[*req.reply].type() != Type::kRej) return std::nullopt;
  return mad::decode_cm<mad::Rej>(script.steps[*req.reply].mad()).reason;
}

std::vector<mad::SidrOffer> offers_for(const Script& script, const Step& request) {
  if (!request.reply) return {};
  const auto rep = mad::decode_cm<mad::SidrRep>(script.steps[*request.reply].mad());
  if (rep.status != mad::SidrStatus::kSuccess) return {};
  return {{.service = mad::decode_cm<mad::SidrReq>(request.mad()).service_id, .qpn = rep.qpn}};
}

}  // namespace fpgacm::replay
