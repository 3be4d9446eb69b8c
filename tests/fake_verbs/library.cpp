// libibverbs, as far as fpgacm calls it. Its inline functions call the provider that is here too.
#include <endian.h>
#include <gtest/gtest.h>
#include <sys/mman.h>

#include <algorithm>
#include <cerrno>

#include "fake_verbs/adapter.hpp"

// The names of the parameters are the library's business, and so is who frees each object.
// NOLINTBEGIN(readability-named-parameter, readability-inconsistent-declaration-parameter-name)
namespace fpgacm::fake {
namespace {

Adapter& adapter_of(ibv_context* context) { return *Context::of(context).adapter; }

template <class Request>
int post_each(ibv_qp* qp, Request* request, Request** refused) {
  ++adapter_of(qp->context).doorbells;
  for (; request != nullptr; request = request->next) {
    *refused = request;
    if (const int error = static_cast<Qp*>(qp)->post(*request)) return error;
  }
  return 0;
}

int poll_cq(ibv_cq* cq, int most, ibv_wc* out) {
  auto& entries = static_cast<Cq*>(cq)->entries;
  int count = 0;
  for (; count < most && !entries.empty(); entries.pop_front()) {
    const ibv_wc& done = out[count++] = entries.front();
    Qp* const qp = adapter_of(cq->context).find(Qpn{done.qp_num});
    if (qp != nullptr && done.status != IBV_WC_SUCCESS) qp->saw_error();
  }
  return count;
}

ibv_srq* create_srq(ibv_context* context, ibv_srq_init_attr_ex* wanted) {
  auto pin = Pin::of_queue(wanted->attr.max_wr, adapter_of(context).driver().wqe_size);
  if (!pin) return nullptr;
  auto* const domain = static_cast<Xrcd*>(wanted->xrcd);
  const auto index = static_cast<std::uint32_t>(domain->queues.size());
  auto* const srq = new Srq{{.context = context, .handle = index},
                            domain,
                            std::vector<ref::Receive>(wanted->attr.max_wr),
                            std::move(pin)};
  domain->queues.emplace_back(srq->storage, Srqn{1 + index});
  domain->cq = static_cast<Cq*>(wanted->cq);
  return adapter_of(context).last_srq = srq;
}

ref::ReceiveQueue& queue_of(ibv_srq* srq) {
  return static_cast<Srq*>(srq)->domain->queues[srq->handle];
}

void offer_xrc(verbs_context& ops) {
  ops.open_xrcd = [](ibv_context* context, ibv_xrcd_init_attr*) -> ibv_xrcd* {
    return new Xrcd{{context}};
  };
  ops.close_xrcd = [](ibv_xrcd* domain) {
    delete static_cast<Xrcd*>(domain);
    return 0;
  };
  ops.create_srq_ex = create_srq;
  ops.get_srq_num = [](ibv_srq* srq, std::uint32_t* number) {
    *number = queue_of(srq).number().value;
    return 0;
  };
  ops.context.ops.post_srq_recv = [](ibv_srq* srq, ibv_recv_wr* work, ibv_recv_wr**) {
    const MutableBytes buffer = Context::of(srq->context).bytes_of(work->sg_list, work->num_sge);
    return queue_of(srq).post(work->wr_id, buffer) ? 0 : ENOMEM;
  };
}

void offer_provider(verbs_context& ops) {
  ops.sz = sizeof ops;
  ops.context.abi_compat = __VERBS_ABI_IS_EXTENDED;
  ops.query_port = [](ibv_context* context, std::uint8_t, ibv_port_attr* state, std::size_t) {
    *state = {.gid_tbl_len = 1,
              .pkey_tbl_len = static_cast<std::uint16_t>(adapter_of(context).port().pkeys.size()),
              .link_layer = IBV_LINK_LAYER_INFINIBAND};
    return 0;
  };
  ops.create_qp_ex = [](ibv_context* context, ibv_qp_init_attr_ex* wanted) -> ibv_qp* {
    return Qp::create(Context::of(context), *wanted);
  };
  ops.context.ops.req_notify_cq = [](ibv_cq* cq, int) {
    static_cast<Cq*>(cq)->is_armed = true;
    return 0;
  };
  ops.context.ops.poll_cq = poll_cq;
  ops.context.ops.post_send = post_each<ibv_send_wr>;
  ops.context.ops.post_recv = post_each<ibv_recv_wr>;
  offer_xrc(ops);
}

Mr* add_region(ibv_pd* domain, MutableBytes bytes, std::uint64_t address, unsigned flags) {
  static std::uint32_t last_key = 0x1000;
  Context& context = Context::of(domain->context);
  errno = std::exchange(context.adapter->next_registration_fails, 0);
  if (errno != 0) return nullptr;
  const unsigned access = ((flags & IBV_ACCESS_REMOTE_WRITE) != 0 ? 1U : 0U) |
                          ((flags & IBV_ACCESS_REMOTE_READ) != 0 ? 2U : 0U);
  context.regions.push_back({bytes, address, ++last_key, static_cast<Access>(access)});
  context.adapter->registered_bytes += bytes.size();
  return new Mr{{.context = domain->context, .lkey = last_key, .rkey = last_key}};
}

/// Fails the test if the object goes while a queue pair still needs it.
template <class Object>
int destroy_unused(Object* object, const std::function<bool(const Qp&)>& uses_it) {
  EXPECT_FALSE(adapter_of(object->context).has_qp(uses_it)) << "EBUSY: a queue pair uses it";
  delete object;
  return 0;
}

}  // namespace

extern "C" {

ibv_device** ibv_get_device_list(int* count) {
  auto** const list = new ibv_device* [Adapter::all().size() + 1] {};
  std::ranges::transform(Adapter::all(), list, [](Adapter* each) { return &each->device; });
  *count = static_cast<int>(Adapter::all().size());
  return list;
}
void ibv_free_device_list(ibv_device** list) { delete[] list; }

ibv_context* ibv_open_device(ibv_device* device) {
  auto* const made = new Context{};
  made->adapter = *std::ranges::find(Adapter::all(), device, [](auto* a) { return &a->device; });
  made->adapter->contexts.push_back(made);
  made->context.device = device;
  made->context.async_fd = made->events.descriptor();
  offer_provider(*made);
  return &made->context;
}
int ibv_close_device(ibv_context* context) {
  Context* const closed = &Context::of(context);
  EXPECT_TRUE(closed->regions.empty()) << "a region has outlived its context";
  std::erase(closed->adapter->contexts, closed);
  delete closed;
  return 0;
}

int ibv_query_device(ibv_context* context, ibv_device_attr* limits) {
  const Driver& driver = adapter_of(context).driver();
  *limits = {
      .vendor_id = driver.vendor_id,
      .max_qp_wr = driver.max_qp_wr,
      .device_cap_flags = (driver.has_xrc ? unsigned{IBV_DEVICE_XRC} : 0U) |
                          (adapter_of(context).migrates ? unsigned{IBV_DEVICE_AUTO_PATH_MIG} : 0U),
      .max_qp_rd_atom = driver.max_reads,
      .max_qp_init_rd_atom = driver.max_reads,
      .local_ca_ack_delay = 15,
      .phys_port_cnt = 1};
  return 0;
}
int ibv_query_pkey(ibv_context* context, std::uint8_t, int index, __be16* pkey) {
  *pkey = htobe16(adapter_of(context).port().pkeys.at(index).value);
  return 0;
}
ssize_t _ibv_query_gid_table(ibv_context* context, ibv_gid_entry* entries,  // NOLINT(*-reserved-*)
                             std::size_t, std::uint32_t, std::size_t) {
  *entries = {.port_num = 1, .gid_type = IBV_GID_TYPE_IB};
  std::ranges::copy(adapter_of(context).port().gid.bytes, entries->gid.raw);
  return 1;
}

int ibv_get_async_event(ibv_context* context, ibv_async_event* event) {
  const auto next = Context::of(context).events.pop();
  errno = EAGAIN;
  *event = next.value_or(ibv_async_event{});
  return next ? 0 : -1;
}
void ibv_ack_async_event(ibv_async_event*) {}

ibv_pd* ibv_alloc_pd(ibv_context* context) { return new ibv_pd{context}; }
int ibv_dealloc_pd(ibv_pd* domain) {
  delete domain;
  return 0;
}

ibv_mr* ibv_reg_mr_iova2(ibv_pd* domain, void* start, std::size_t size, std::uint64_t address,
                         unsigned flags) {
  auto pin = Pin::of(size);
  if (!pin) return nullptr;
  Mr* const made = add_region(domain, {static_cast<std::uint8_t*>(start), size}, address, flags);
  if (made != nullptr) made->pin = std::move(pin);
  return made;
}
ibv_mr*(ibv_reg_mr)(ibv_pd* domain, void* start, std::size_t size, int flags) {
  return ibv_reg_mr_iova2(domain, start, size, reinterpret_cast<std::uintptr_t>(start), flags);
}
ibv_mr* ibv_reg_dmabuf_mr(ibv_pd* domain, std::uint64_t offset, std::size_t size,
                          std::uint64_t address, int descriptor, int flags) {
  errno = EOPNOTSUPP;
  if (!adapter_of(domain->context).driver().has_dma_buf) return nullptr;
  void* const start = mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_SHARED, descriptor,
                           static_cast<off_t>(offset));
  if (start == MAP_FAILED) return nullptr;
  const std::shared_ptr<void> mapping{start, [size](void* pages) { munmap(pages, size); }};
  Mr* const made = add_region(domain, {static_cast<std::uint8_t*>(start), size}, address, flags);
  if (made != nullptr) made->mapping = mapping;
  return made;
}
int ibv_dereg_mr(ibv_mr* region) {
  std::erase_if(Context::of(region->context).regions,
                [&](const ref::Region& each) { return each.rkey == region->rkey; });
  delete static_cast<Mr*>(region);
  return 0;
}

ibv_comp_channel* ibv_create_comp_channel(ibv_context* context) {
  auto* const made = new Channel{{context}};
  made->fd = made->events.descriptor();
  return made;
}
int ibv_destroy_comp_channel(ibv_comp_channel* channel) {
  delete static_cast<Channel*>(channel);
  return 0;
}
int ibv_get_cq_event(ibv_comp_channel* channel, ibv_cq** cq, void** cq_context) {
  const auto next = static_cast<Channel*>(channel)->events.pop();
  errno = EAGAIN;
  if (!next) return -1;
  *cq = *next;
  *cq_context = (*next)->cq_context;
  return 0;
}
void ibv_ack_cq_events(ibv_cq*, unsigned) {}

ibv_cq* ibv_create_cq(ibv_context* context, int entries, void* cq_context,
                      ibv_comp_channel* channel, int) {
  auto pin = Pin::of_queue(entries, adapter_of(context).driver().cqe_size);
  if (!pin) return nullptr;
  return new Cq{{.context = context, .channel = channel, .cq_context = cq_context, .cqe = entries},
                {},
                false,
                std::move(pin)};
}
int ibv_destroy_cq(ibv_cq* cq) {
  if (auto* const channel = static_cast<Channel*>(cq->channel))
    channel->events.erase_if([&](const ibv_cq* each) { return each == cq; });
  return destroy_unused(static_cast<Cq*>(cq),
                        [&](const Qp& qp) { return qp.send_cq == cq || qp.recv_cq == cq; });
}
int ibv_destroy_srq(ibv_srq* srq) {
  auto* const own = static_cast<Srq*>(srq);
  return destroy_unused(own, [&](const Qp& qp) { return qp.recv_cq == own->domain->cq; });
}

// ibv_create_qp_ex comes here when it is given only a protection domain.
ibv_qp* ibv_create_qp(ibv_pd* domain, ibv_qp_init_attr* wanted) {
  return Qp::create(Context::of(domain->context), {.send_cq = wanted->send_cq,
                                                   .recv_cq = wanted->recv_cq,
                                                   .cap = wanted->cap,
                                                   .qp_type = wanted->qp_type});
}
int ibv_modify_qp(ibv_qp* qp, ibv_qp_attr* values, int mask) {
  return static_cast<Qp*>(qp)->modify(*values, mask);
}
int ibv_query_qp(ibv_qp* qp, ibv_qp_attr* values, int, ibv_qp_init_attr*) {
  *values = static_cast<Qp*>(qp)->attributes();
  values->qp_state = static_cast<Qp*>(qp)->query();
  return 0;
}
int ibv_destroy_qp(ibv_qp* qp) {
  delete static_cast<Qp*>(qp);
  return 0;
}

ibv_ah* ibv_create_ah(ibv_pd* domain, ibv_ah_attr* vector) {
  return new Ah{{domain->context}, *vector};
}
int ibv_destroy_ah(ibv_ah* handle) {
  delete static_cast<Ah*>(handle);
  return 0;
}

}  // extern "C"
}  // namespace fpgacm::fake
// NOLINTEND(readability-named-parameter, readability-inconsistent-declaration-parameter-name)
