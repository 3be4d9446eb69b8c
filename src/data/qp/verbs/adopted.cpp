// The user's own queue pair, which we only take through its states.
#include <utility>

#include "data/qp/verbs/endpoint.hpp"
#include "data/qp/verbs/states.hpp"
#include "text/format.hpp"

namespace fpgacm::data {
namespace {

std::optional<QpType> type_of(ibv_qp_type type) {
  if (type == IBV_QPT_XRC_SEND || type == IBV_QPT_XRC_RECV) return QpType::kXrc;
  if (type == IBV_QPT_UC) return QpType::kUc;
  return type == IBV_QPT_RC ? std::optional{QpType::kRc} : std::nullopt;
}

class AdoptedEndpoint final : public VerbsEndpoint {
 public:
  AdoptedEndpoint(std::shared_ptr<VerbsDevice> device, QpType type, ibv_qp* qp)
      : VerbsEndpoint(std::move(device), type), qp_(qp), qpn_(qp->qp_num) {}

  [[nodiscard]] Qpn qpn() const override { return qpn_; }
  [[nodiscard]] ibv_qp* verbs() const override { return qp_; }
  Result<Memory> allocate(std::size_t /*size*/, Access /*access*/) override { return not_ours(); }
  Result<Memory> expose(MutableBytes /*bytes*/, Access /*access*/,
                        const Exposure& /*as*/) override {
    return not_ours();
  }
  Result<> post_receive(std::uint64_t /*id*/, MutableBytes /*buffer*/) override {
    return not_ours();
  }
  Result<> post(const Work& /*work*/) override { return not_ours(); }
  std::optional<Completion> poll() override { return std::nullopt; }
  Result<> reset() override { return not_ours(); }

 private:
  static Error not_ours() {
    return {ErrorCode::kUnsupported, "the queue pair is your own, with its memory and completions",
            "Use libibverbs on it"};
  }

  ibv_qp* qp_;
  Qpn qpn_;
};

}  // namespace

Result<std::shared_ptr<Endpoint>> adopt_verbs_qp(std::shared_ptr<VerbsDevice> device, ibv_qp* qp) {
  const std::string_view theirs = ibv_get_device_name(qp->context->device);
  if (theirs != ibv_get_device_name(device->context->device)) {
    return text::invalid_argument(fmt::format("the queue pair is on {}, but the Host is on {}",
                                              text::quote(theirs), device->name),
                                  text::advice("Name its adapter in {}", OptionId::kCa));
  }
  const std::optional<QpType> type = type_of(qp->qp_type);
  if (!type) return text::invalid_argument("only an RC, UC or XRC queue pair can be connected");
  ibv_qp_attr now{};
  ibv_qp_init_attr at_creation{};
  if (const int error = ibv_query_qp(qp, &now, IBV_QP_STATE, &at_creation)) {
    return text::system_error("cannot read the queue pair's state", error);
  }
  if (now.qp_state != IBV_QPS_RESET && now.qp_state != IBV_QPS_INIT) {
    return text::invalid_argument("the queue pair is in neither RESET nor INIT",
                                  "Take it to RESET with ibv_modify_qp before you use it again");
  }
  return std::shared_ptr<Endpoint>{std::make_shared<AdoptedEndpoint>(std::move(device), *type, qp)};
}

}  // namespace fpgacm::data
