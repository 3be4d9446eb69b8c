#include "data/qp/verbs/xrc.hpp"

#include <fcntl.h>

#include <cerrno>

#include "text/format.hpp"

namespace fpgacm::data {
namespace {

Result<OwnedQp> make_qp(ibv_context* context, ibv_qp_init_attr_ex wanted) {
  OwnedQp qp{ibv_create_qp_ex(context, &wanted)};
  if (!qp) return pinning_error("cannot make an XRC queue pair", errno);
  return qp;
}

}  // namespace

Result<> check_xrc(const VerbsDevice& device) {
  if ((device.attributes.device_cap_flags & IBV_DEVICE_XRC) != 0) return {};
  return text::error(
      ErrorCode::kUnsupported, fmt::format("{} has no XRC queue pairs", device.name),
      text::advice("Use RC or an adapter that has XRC, or run the handshake alone with {}",
                   OptionId::kHandshakeOnly));
}

Result<OwnedQp> make_xrc_initiator(const VerbsDevice& device, ibv_cq* cq, std::uint32_t depth) {
  return make_qp(device.context.get(), {.send_cq = cq,
                                        .cap = {.max_send_wr = depth, .max_send_sge = 1},
                                        .qp_type = IBV_QPT_XRC_SEND,
                                        .sq_sig_all = 1,
                                        .comp_mask = IBV_QP_INIT_ATTR_PD,
                                        .pd = device.domain.get()});
}

Result<XrcDomain> XrcDomain::open(const VerbsDevice& device, ibv_cq* cq, std::uint32_t srqs,
                                  std::uint32_t depth) {
  XrcDomain made;
  // With no file behind it, no other process can join the domain.
  ibv_xrcd_init_attr unshared{
      .comp_mask = IBV_XRCD_INIT_ATTR_FD | IBV_XRCD_INIT_ATTR_OFLAGS, .fd = -1, .oflags = O_CREAT};
  made.domain_.reset(ibv_open_xrcd(device.context.get(), &unshared));
  if (!made.domain_) return text::system_error("cannot open an XRC domain", errno);
  for (std::uint32_t i = 0; i < srqs; ++i) {
    ibv_srq_init_attr_ex wanted{.attr = {.max_wr = depth, .max_sge = 1},
                                .comp_mask = IBV_SRQ_INIT_ATTR_TYPE | IBV_SRQ_INIT_ATTR_PD |
                                             IBV_SRQ_INIT_ATTR_XRCD | IBV_SRQ_INIT_ATTR_CQ,
                                .srq_type = IBV_SRQT_XRC,
                                .pd = device.domain.get(),
                                .xrcd = made.domain_.get(),
                                .cq = cq};
    const auto& srq = made.srqs_.emplace_back(ibv_create_srq_ex(device.context.get(), &wanted));
    if (!srq) return pinning_error("cannot make a shared receive queue", errno);
    if (const int error = ibv_get_srq_num(srq.get(), &made.numbers_.emplace_back().value)) {
      return text::system_error("cannot read a shared receive queue's number", error);
    }
  }
  return made;
}

Result<OwnedQp> XrcDomain::make_target() const {
  return make_qp(
      domain_->context,
      {.qp_type = IBV_QPT_XRC_RECV, .comp_mask = IBV_QP_INIT_ATTR_XRCD, .xrcd = domain_.get()});
}

void XrcDomain::close(ibv_xrcd* domain) { ibv_close_xrcd(domain); }

}  // namespace fpgacm::data
