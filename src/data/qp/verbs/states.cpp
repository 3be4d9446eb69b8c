#include "data/qp/verbs/states.hpp"

#include <cerrno>

#include "data/qp/srq.hpp"
#include "text/format.hpp"

namespace fpgacm::data {
namespace {

// irdma leaves its hardware in the error state, and then refuses INIT. Before rdma-core 47, bnxt_re
// seems to succeed but keeps its old place in each queue, and nothing tells which version runs.
bool survives_reset(const VerbsDevice& device) {
  constexpr std::uint32_t kIntel = 0x8086;
  constexpr std::uint32_t kBroadcom = 0x14e4;
  return device.attributes.vendor_id != kIntel && device.attributes.vendor_id != kBroadcom;
}

}  // namespace

Result<> VerbsEndpoint::activate(const QpAttributes& attributes) {
  if (used_) return already_used();
  const Role role = verbs()->qp_type == IBV_QPT_XRC_RECV ? Role::kPassive : Role::kActive;
  if (auto suits = check_xrc_role(role, attributes); !suits) return suits;
  const auto steps = with_tables(
      *device_, [&](const PortTables& port) { return transitions_for(attributes, port); });
  if (!steps) return steps.error();
  used_ = true;
  for (const Transition& step : *steps) {
    if (auto moved = modify(step); !moved) return moved;
  }
  return {};
}

// Linux refuses a queue pair an alternate path on RoCE, whatever the adapter says of itself.
bool VerbsEndpoint::migrates() const {
  return !device_->ethernet &&
         (device_->attributes.device_cap_flags & IBV_DEVICE_AUTO_PATH_MIG) != 0;
}

Result<> VerbsEndpoint::load_alternate(const QpAttributes& attributes) {
  const auto step =
      with_tables(*device_, [&](const PortTables& port) { return rearm(attributes, port); });
  return step ? modify(*step) : step.error();
}

void VerbsEndpoint::stop() {
  if (std::exchange(stopped_, true)) return;
  used_ = true;
  // It fails only for a queue pair that is stopped anyway: still in RESET, or its adapter gone.
  static_cast<void>(modify({"ERR", {.qp_state = IBV_QPS_ERR}, IBV_QP_STATE}));
}

Result<> VerbsEndpoint::take_to_reset() {
  if (!survives_reset(*device_)) {
    return Error{ErrorCode::kUnsupported,
                 fmt::format("{} cannot use a queue pair again", device_->name), "Make a new one"};
  }
  Result<> moved = modify({"RESET", {.qp_state = IBV_QPS_RESET}, IBV_QP_STATE});
  if (moved) used_ = stopped_ = false;
  return moved;
}

Result<> VerbsEndpoint::modify(Transition step) const {
  const int error = ibv_modify_qp(verbs(), &step.attributes, step.mask);
  if (error == 0) return {};
  const bool unreachable = error == ETIMEDOUT || error == ENETUNREACH || error == EHOSTUNREACH;
  return text::system_error(
      fmt::format("{} cannot take queue pair {} to {}", device_->name, qpn(), step.state), error,
      unreachable ? "The kernel found no MAC address for the peer: check that it answers ARP, "
                    "or add it with 'ip neigh'"
                  : "Compare the path's MTU and the peer's read depths with 'ibv_devinfo -v'");
}

}  // namespace fpgacm::data
