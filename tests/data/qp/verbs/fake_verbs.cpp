#include "data/qp/verbs/fake_verbs.hpp"

#include <cerrno>

namespace {

using fpgacm::data::Provider;

Provider& provider() {
  static Provider only;
  return only;
}

int destroy(const char* what) {
  provider().destroyed.emplace_back(what);
  return 0;
}

}  // namespace

// The names of the parameters are the library's business.
// NOLINTBEGIN(readability-named-parameter)
extern "C" {
ibv_cq* ibv_create_cq(ibv_context*, int, void*, ibv_comp_channel*, int) { return &provider().cq; }
// ibv_create_qp_ex comes here when it is given only a protection domain.
ibv_qp* ibv_create_qp(ibv_pd*, ibv_qp_init_attr* qp_init_attr) {
  provider().qp_wanted.qp_type = qp_init_attr->qp_type;
  return &(
      provider().qp = {.context = &provider().context.context, .qp_type = qp_init_attr->qp_type});
}
int ibv_modify_qp(ibv_qp*, ibv_qp_attr* attr, int) {
  provider().states.push_back(attr->qp_state);
  return 0;
}
int ibv_query_pkey(ibv_context*, std::uint8_t, int, __be16* pkey) {
  *pkey = provider().pkey;
  return 0;
}
int ibv_destroy_qp(ibv_qp*) { return destroy("QP"); }
int ibv_destroy_srq(ibv_srq*) { return destroy("SRQ"); }
int ibv_destroy_cq(ibv_cq*) { return destroy("CQ"); }
int ibv_close_device(ibv_context*) { return 0; }
int ibv_get_async_event(ibv_context*, ibv_async_event* event) {
  errno = EAGAIN;
  if (provider().events.empty()) return -1;
  *event = provider().events.front();
  provider().events.pop_front();
  return 0;
}
void ibv_ack_async_event(ibv_async_event*) {}
int ibv_get_cq_event(ibv_comp_channel*, ibv_cq** cq, void**) {
  *cq = &provider().cq;
  return 0;
}
void ibv_ack_cq_events(ibv_cq*, unsigned) {}
ibv_mr*(ibv_reg_mr)(ibv_pd*, void*, std::size_t, int) {
  static ibv_mr region{};
  return &region;
}
ibv_mr* ibv_reg_mr_iova2(ibv_pd* pd, void* addr, std::size_t length, std::uint64_t, unsigned) {
  return (ibv_reg_mr)(pd, addr, length, 0);
}
int ibv_dereg_mr(ibv_mr*) { return 0; }
ibv_ah* ibv_create_ah(ibv_pd*, ibv_ah_attr*) {
  static ibv_ah handle{};
  return &handle;
}
int ibv_destroy_ah(ibv_ah*) { return 0; }
}

namespace fpgacm::data {
namespace {

void offer_objects(verbs_context& context) {
  context.query_port = [](ibv_context*, std::uint8_t, ibv_port_attr* port, std::size_t) {
    port->pkey_tbl_len = 1;
    return 0;
  };
  context.open_xrcd = [](ibv_context*, ibv_xrcd_init_attr*) { return &provider().domain; };
  context.close_xrcd = [](ibv_xrcd*) { return destroy("domain"); };
  context.create_srq_ex = [](ibv_context* owner, ibv_srq_init_attr_ex* wanted) -> ibv_srq* {
    auto& srqs = provider().srqs;
    if (srqs.size() == provider().most_srqs) return nullptr;
    provider().srqs_wanted.push_back(*wanted);
    srqs.push_back({.context = owner, .handle = static_cast<std::uint32_t>(0x70 + srqs.size())});
    return &srqs.back();
  };
  context.get_srq_num = [](ibv_srq* srq, std::uint32_t* number) {
    *number = srq->handle;
    return 0;
  };
  context.create_qp_ex = [](ibv_context* owner, ibv_qp_init_attr_ex* wanted) {
    provider().qp_wanted = *wanted;
    return &(provider().qp = {.context = owner, .qp_type = wanted->qp_type});
  };
}

void offer_queues(ibv_context_ops& ops) {
  ops.req_notify_cq = [](ibv_cq*, int) { return 0; };
  ops.poll_cq = [](ibv_cq*, int, ibv_wc* out) {
    const auto ready = std::exchange(provider().completions, {});
    return static_cast<int>(std::copy(ready.begin(), ready.end(), out) - out);
  };
  ops.post_srq_recv = [](ibv_srq* srq, ibv_recv_wr* request, ibv_recv_wr**) {
    provider().receives.emplace_back(srq, request->wr_id);
    return 0;
  };
  ops.post_recv = [](ibv_qp*, ibv_recv_wr*, ibv_recv_wr**) { return 0; };
  ops.post_send = [](ibv_qp*, ibv_send_wr* request, ibv_send_wr**) {
    provider().sent = *request;
    return 0;
  };
}
// NOLINTEND(readability-named-parameter)

}  // namespace

FakeVerbs::FakeVerbs() : fake(provider()) {
  fake = {};
  fake.context.sz = sizeof fake.context;
  ibv_context& context = fake.context.context;
  context.abi_compat = __VERBS_ABI_IS_EXTENDED;
  offer_objects(fake.context);
  offer_queues(context.ops);
  fake.cq.context = fake.domain.context = &context;
  device->context.reset(&context);
  device->attributes = {.max_qp_wr = 64, .device_cap_flags = IBV_DEVICE_XRC};
}

}  // namespace fpgacm::data
