// typed_peer listen|connect|lookup uc|xrc ADDRESS PORT: one exchange in the IB port space, through
// the kernel's CM. UC has a real queue pair; XRC has none, since Soft-RoCE cannot make one.
// It has none of fpgacm.
#include <endian.h>
#include <rdma/rdma_cma.h>
#include <rdma/rdma_verbs.h>

#include <array>
#include <cstdint>
#include <cstdio>
#include <cstring>
#include <string_view>

#include "linux/peers/rdma_calls.hpp"

namespace {

constexpr std::uint32_t kMadeUpQpn = 0x1234;
constexpr std::uint32_t kMadeUpSrq = 0xabcdef;
constexpr std::size_t kMessage = 3001;

rdma_cm_id* make_id(char** address_and_port, int flags, ibv_qp_type type) {
  const rdma_addrinfo hints{.ai_flags = flags, .ai_qp_type = type, .ai_port_space = RDMA_PS_IB};
  rdma_addrinfo* where = nullptr;
  check(rdma_getaddrinfo(address_and_port[0], address_and_port[1], &hints, &where), "getaddrinfo");
  ibv_qp_init_attr qp{.cap = {1, 1, 1, 1}};
  rdma_cm_id* id = nullptr;
  check(rdma_create_ep(&id, where, nullptr, type == IBV_QPT_UC ? &qp : nullptr), "rdma_create_ep");
  rdma_freeaddrinfo(where);
  return id;
}

// What the kernel took from the peer's message.
void describe(rdma_cm_id* id) {
  ibv_qp_attr rtr{.qp_state = IBV_QPS_RTR};
  int mask = 0;
  check(rdma_init_qp_attr(id, &rtr, &mask), "rdma_init_qp_attr");
  std::printf("QP 0x%06x to QP 0x%06x\n", id->qp != nullptr ? id->qp->qp_num : kMadeUpQpn,
              rtr.dest_qp_num);
}

void report_memory(const char* how, const std::uint8_t* bytes) {
  std::size_t right = 0;
  while (right < kMessage && bytes[right] == right % 251) ++right;
  std::printf("%zu right bytes by %s\n", right, how);
}

// Its REP has the address and R_Key of a buffer, in the machine's byte order.
void accept_uc(rdma_cm_id* id) {
  static std::array<std::uint8_t, 2 * kMessage> memory;
  ibv_mr* region = rdma_reg_write(id, memory.data(), memory.size());
  check(region == nullptr ? 1 : 0, "rdma_reg_write");
  check(rdma_post_recv(id, nullptr, &memory[kMessage], kMessage, region), "rdma_post_recv");
  const std::array<std::uint64_t, 2> buffer{reinterpret_cast<std::uintptr_t>(memory.data()),
                                            region->rkey};
  rdma_conn_param reply{.private_data = buffer.data(), .private_data_len = sizeof buffer};
  check(rdma_accept(id, &reply), "rdma_accept");
  await_disconnect(id);
  ibv_wc done{};
  if (ibv_poll_cq(id->recv_cq, 1, &done) == 1 && done.status == IBV_WC_SUCCESS) {
    report_memory("WRITE", memory.data());
    report_memory("SEND", &memory[kMessage]);
  }
}

void accept_xrc(rdma_cm_id* id) {
  const std::uint32_t srq = htobe32(kMadeUpSrq);
  rdma_conn_param reply{.private_data = &srq, .private_data_len = sizeof srq, .qp_num = kMadeUpQpn};
  check(rdma_accept(id, &reply), "rdma_accept");
  await_disconnect(id);
}

void serve(char** where, bool xrc) {
  rdma_cm_id* listener = make_id(where, RAI_PASSIVE, xrc ? IBV_QPT_XRC_RECV : IBV_QPT_UC);
  check(rdma_listen(listener, 1), "rdma_listen");
  std::puts("listening");
  rdma_cm_id* id = nullptr;
  check(rdma_get_request(listener, &id), "rdma_get_request");
  describe(id);
  (xrc ? accept_xrc : accept_uc)(id);
}

void visit(char** where, bool xrc) {
  rdma_cm_id* id = make_id(where, 0, xrc ? IBV_QPT_XRC_SEND : IBV_QPT_UC);
  rdma_conn_param request{.qp_num = kMadeUpQpn};
  check(rdma_connect(id, &request), "rdma_connect");
  describe(id);
  if (xrc) {
    std::uint32_t srq = 0;
    std::memcpy(&srq, id->event->param.conn.private_data, sizeof srq);
    std::printf("SRQ 0x%06x\n", be32toh(srq));
    check(rdma_establish(id), "rdma_establish");
  }
  check(rdma_disconnect(id), "rdma_disconnect");
}

void look_up(char** where) {
  rdma_cm_id* id = make_id(where, 0, IBV_QPT_UD);
  check(rdma_connect(id, nullptr), "rdma_connect");
  std::printf("SRQ 0x%06x\n", id->event->param.ud.qp_num);
}

}  // namespace

int main(int argc, char** argv) {
  if (argc != 5) return 2;
  std::setvbuf(stdout, nullptr, _IOLBF, 0);
  const std::string_view verb = argv[1];
  if (verb == "lookup") {
    look_up(argv + 3);
  } else {
    (verb == "listen" ? serve : visit)(argv + 3, std::string_view{argv[2]} == "xrc");
  }
}
