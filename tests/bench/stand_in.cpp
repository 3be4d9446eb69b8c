#include "bench/stand_in.hpp"

#include <endian.h>
#include <fcntl.h>
#include <infiniband/verbs.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <cstddef>
#include <utility>

#include "os/descriptor.hpp"

namespace fpgacm::bench::stand_in {
namespace {

constexpr std::size_t kDepth = 8192;

/// The IDs of work that is posted.
struct Queue {
  void push(std::uint64_t id) { ids[tail++ % kDepth] = id; }
  std::uint64_t pop() { return ids[head++ % kDepth]; }
  [[nodiscard]] std::size_t size() const { return tail - head; }

  std::array<std::uint64_t, kDepth> ids{};
  std::size_t head = 0;
  std::size_t tail = 0;
};

struct Adapter {
  ibv_device device{};
  std::array<ibv_device*, 2> list{};
  os::Descriptor events;  ///< Only its flags are used.
  verbs_context context{};
  ibv_pd domain{};
  ibv_comp_channel channel{};
  ibv_mr region{};
  ibv_cq cq{};
  ibv_qp qp{};

  Queue receives;
  Queue sends;
  std::uint32_t waiting = 0;
  std::uint32_t next_number = 0;
  bool is_armed = false;
  bool has_event = false;
};

Adapter adapter;  // NOLINT(*-non-const-global-variables): C functions share it.

int poll_cq(ibv_cq* /*cq*/, int room, ibv_wc* out) {
  int count = 0;
  for (; count < room && adapter.sends.size() > 0; ++count) {
    out[count] = {.wr_id = adapter.sends.pop(), .opcode = IBV_WC_SEND};
  }
  const auto chunks = std::min<std::size_t>(
      {static_cast<std::size_t>(room - count), adapter.waiting, adapter.receives.size()});
  adapter.waiting -= static_cast<std::uint32_t>(chunks);
  for (std::size_t i = 0; i < chunks; ++i) {
    ibv_wc& done = out[count++];
    done.wr_id = adapter.receives.pop();
    done.status = IBV_WC_SUCCESS;
    done.opcode = IBV_WC_RECV_RDMA_WITH_IMM;
    done.byte_len = kChunkSize;
    done.imm_data = htobe32(adapter.next_number++);
    done.wc_flags = IBV_WC_WITH_IMM;
  }
  return count;
}

template <class Request>
int post(Queue& queue, Request* request, Request** refused) {
  for (; request != nullptr && queue.size() < kDepth; request = request->next) {
    queue.push(request->wr_id);
  }
  *refused = request;
  return request == nullptr ? 0 : ENOMEM;
}

// The names of the parameters are the library's business.
// NOLINTBEGIN(readability-named-parameter)
ibv_context* open() {
  adapter = {.events = os::Descriptor{::open("/dev/null", O_RDONLY | O_CLOEXEC)}};
  adapter.context.sz = sizeof adapter.context;
  adapter.context.query_port = [](ibv_context*, std::uint8_t, ibv_port_attr* port, std::size_t) {
    port->pkey_tbl_len = 1;
    return 0;
  };
  ibv_context& context = adapter.context.context;
  context.abi_compat = __VERBS_ABI_IS_EXTENDED;
  context.async_fd = adapter.channel.fd = adapter.events.get();
  context.ops.poll_cq = poll_cq;
  context.ops.req_notify_cq = [](ibv_cq*, int) {
    adapter.is_armed = true;
    return 0;
  };
  context.ops.post_recv = [](ibv_qp*, ibv_recv_wr* request, ibv_recv_wr** refused) {
    return post(adapter.receives, request, refused);
  };
  context.ops.post_send = [](ibv_qp*, ibv_send_wr* request, ibv_send_wr** refused) {
    return post(adapter.sends, request, refused);
  };
  return adapter.cq.context = adapter.qp.context = &context;
}

}  // namespace

void arrive(std::uint32_t chunks) {
  adapter.waiting += chunks;
  adapter.has_event |= std::exchange(adapter.is_armed, false);
}

}  // namespace fpgacm::bench::stand_in

namespace stand_in = fpgacm::bench::stand_in;
using stand_in::adapter;

extern "C" {
ibv_device** ibv_get_device_list(int* num_devices) {
  if (num_devices != nullptr) *num_devices = 1;
  adapter.list[0] = &adapter.device;
  return adapter.list.data();
}
void ibv_free_device_list(ibv_device**) {}
const char* ibv_get_device_name(ibv_device*) { return stand_in::kName; }
ibv_context* ibv_open_device(ibv_device*) { return stand_in::open(); }
int ibv_close_device(ibv_context*) { return 0; }
int ibv_query_device(ibv_context*, ibv_device_attr* device_attr) {
  *device_attr = {.max_qp_wr = stand_in::kDepth};
  return 0;
}
int ibv_query_pkey(ibv_context*, std::uint8_t, int, __be16* pkey) {
  *pkey = 0xffff;
  return 0;
}
ibv_pd* ibv_alloc_pd(ibv_context*) { return &adapter.domain; }
int ibv_dealloc_pd(ibv_pd*) { return 0; }
ibv_comp_channel* ibv_create_comp_channel(ibv_context*) { return &adapter.channel; }
int ibv_destroy_comp_channel(ibv_comp_channel*) { return 0; }
ibv_mr*(ibv_reg_mr)(ibv_pd*, void*, std::size_t, int) { return &adapter.region; }
ibv_mr* ibv_reg_mr_iova2(ibv_pd*, void*, std::size_t, std::uint64_t, unsigned) {
  return &adapter.region;
}
int ibv_dereg_mr(ibv_mr*) { return 0; }
ibv_cq* ibv_create_cq(ibv_context*, int, void* cq_context, ibv_comp_channel*, int) {
  adapter.cq.cq_context = cq_context;
  return &adapter.cq;
}
int ibv_destroy_cq(ibv_cq*) { return 0; }
ibv_qp* ibv_create_qp(ibv_pd*, ibv_qp_init_attr* qp_init_attr) {
  adapter.qp.qp_type = qp_init_attr->qp_type;
  return &adapter.qp;
}
int ibv_modify_qp(ibv_qp*, ibv_qp_attr*, int) { return 0; }
int ibv_destroy_qp(ibv_qp*) { return 0; }
int ibv_get_cq_event(ibv_comp_channel*, ibv_cq** cq, void** cq_context) {
  *cq = &adapter.cq;
  *cq_context = adapter.cq.cq_context;
  errno = EAGAIN;
  return std::exchange(adapter.has_event, false) ? 0 : -1;
}
void ibv_ack_cq_events(ibv_cq*, unsigned) {}
int ibv_get_async_event(ibv_context*, ibv_async_event*) {
  errno = EAGAIN;
  return -1;
}
}
// NOLINTEND(readability-named-parameter)
