// own_qp PEER kernel|umad: connects a queue pair made with plain verbs to an echo service, and
// prints its state and what comes back.
#include <infiniband/verbs.h>

#include <array>
#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <string_view>

#include <fpgacm/host.hpp>

namespace {

template <class Value>
Value need(Value value, const char* call) {
  if (value) return value;
  std::perror(call);
  std::exit(1);
}

template <class Value>
Value need(fpgacm::Result<Value> result) {
  if (result) return std::move(*result);
  std::fprintf(stderr, "%s\n", to_string(result.error()).c_str());
  std::exit(1);
}

void print_state(ibv_qp* qp) {
  ibv_qp_attr attributes{};
  ibv_qp_init_attr init{};
  need(ibv_query_qp(qp, &attributes, IBV_QP_STATE, &init) == 0, "ibv_query_qp");
  const ibv_qp_state state = attributes.qp_state;
  std::puts(state == IBV_QPS_RTS ? "RTS" : state == IBV_QPS_ERR ? "ERR" : "another state");
}

void echo(fpgacm::Host& host, ibv_qp* qp) {
  static std::array<char, 32> memory{"hello"};
  ibv_mr* region =
      need(ibv_reg_mr(qp->pd, memory.data(), memory.size(), unsigned{IBV_ACCESS_LOCAL_WRITE}),
           "ibv_reg_mr");
  ibv_sge out{reinterpret_cast<std::uintptr_t>(memory.data()), 5, region->lkey};
  ibv_sge in{out.addr + 16, 15, region->lkey};
  ibv_recv_wr receive{.sg_list = &in, .num_sge = 1};
  ibv_send_wr send{.sg_list = &out, .num_sge = 1, .opcode = IBV_WR_SEND};
  ibv_recv_wr* bad_receive = nullptr;
  ibv_send_wr* bad_send = nullptr;
  need(ibv_post_recv(qp, &receive, &bad_receive) == 0, "ibv_post_recv");
  need(ibv_post_send(qp, &send, &bad_send) == 0, "ibv_post_send");
  ibv_wc done{};
  for (int i = 0; i < 3000 && ibv_poll_cq(qp->recv_cq, 1, &done) == 0; ++i) {
    host.wait(std::chrono::milliseconds{10});
  }
  std::puts(&memory[16]);
  ibv_dereg_mr(region);
}

void converse(const char* peer, fpgacm::Backend backend, ibv_qp* qp) {
  auto host = need(fpgacm::Host::open({.backend = backend}));
  auto link = need(host.connect(need(fpgacm::parse_peer(peer)), fpgacm::kDefaultIpService,
                                {.qp = {.verbs_qp = qp}}));
  print_state(qp);
  echo(host, qp);
  need(static_cast<bool>(link.disconnect()), "disconnect");
  print_state(qp);
}

}  // namespace

int main(int argc, char** argv) {
  if (argc != 3) return 2;
  ibv_device** devices = need(ibv_get_device_list(nullptr), "ibv_get_device_list");
  ibv_context* context = need(ibv_open_device(need(devices[0], "no adapter")), "ibv_open_device");
  ibv_free_device_list(devices);
  ibv_pd* pd = need(ibv_alloc_pd(context), "ibv_alloc_pd");
  ibv_cq* cq = need(ibv_create_cq(context, 4, nullptr, nullptr, 0), "ibv_create_cq");
  ibv_qp_init_attr init{.send_cq = cq, .recv_cq = cq, .cap = {1, 1, 1, 1}, .qp_type = IBV_QPT_RC};
  ibv_qp* qp = need(ibv_create_qp(pd, &init), "ibv_create_qp");
  const bool kernel = std::string_view{argv[2]} == "kernel";
  converse(argv[1], kernel ? fpgacm::Backend::kKernel : fpgacm::Backend::kUmad, qp);
  ibv_destroy_qp(qp);
  ibv_destroy_cq(cq);
  ibv_dealloc_pd(pd);
  ibv_close_device(context);
}
