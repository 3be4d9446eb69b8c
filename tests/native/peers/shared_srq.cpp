// shared_srq: two XRC targets of the user's own share a domain and an SRQ. Each takes a connection,
// and it prints the lengths of the first two messages.
#include <fcntl.h>
#include <infiniband/verbs.h>

#include <array>
#include <cstdio>
#include <cstdlib>
#include <iostream>
#include <vector>

#include <fpgacm/host.hpp>

#include "linux/peers/checked.hpp"

using namespace fpgacm;

namespace {

template <class Object>
Object* made(Object* object) {
  if (object != nullptr) return object;
  std::perror("verbs");
  std::exit(1);
}

ibv_srq* make_srq(ibv_xrcd* domain, ibv_pd* pd, ibv_cq* cq) {
  ibv_srq_init_attr_ex wanted{.attr = {.max_wr = 2, .max_sge = 1},
                              .comp_mask = IBV_SRQ_INIT_ATTR_TYPE | IBV_SRQ_INIT_ATTR_PD |
                                           IBV_SRQ_INIT_ATTR_XRCD | IBV_SRQ_INIT_ATTR_CQ,
                              .srq_type = IBV_SRQT_XRC,
                              .pd = pd,
                              .xrcd = domain,
                              .cq = cq};
  return made(ibv_create_srq_ex(domain->context, &wanted));
}

void post_receive(ibv_srq* srq, const ibv_mr& memory) {
  ibv_sge piece{reinterpret_cast<std::uintptr_t>(memory.addr),
                static_cast<std::uint32_t>(memory.length), memory.lkey};
  ibv_recv_wr receive{.sg_list = &piece, .num_sge = 1};
  ibv_recv_wr* refused = nullptr;
  if (ibv_post_srq_recv(srq, &receive, &refused) != 0) std::exit(1);
}

}  // namespace

int main() {
  ibv_context* context = made(ibv_open_device(made(*made(ibv_get_device_list(nullptr)))));
  ibv_xrcd_init_attr unshared{IBV_XRCD_INIT_ATTR_FD | IBV_XRCD_INIT_ATTR_OFLAGS, -1, O_CREAT};
  ibv_xrcd* domain = made(ibv_open_xrcd(context, &unshared));
  ibv_pd* pd = made(ibv_alloc_pd(context));
  ibv_cq* cq = made(ibv_create_cq(context, 2, nullptr, nullptr, 0));
  ibv_srq* srq = make_srq(domain, pd, cq);
  static std::array<char, 64> buffer;
  const ibv_mr* memory =
      made(ibv_reg_mr(pd, buffer.data(), buffer.size(), int{IBV_ACCESS_LOCAL_WRITE}));
  Srqn number;
  if (ibv_get_srq_num(srq, &number.value) != 0) return 1;

  auto host = checked(Host::open());
  check(host->listen(kDefaultIbPortService));
  std::cout << "listening\n" << std::flush;
  std::vector<Connection> links;
  for (int i = 0; i < 2; ++i) {
    post_receive(srq, *memory);
    ibv_qp_init_attr_ex target{
        .qp_type = IBV_QPT_XRC_RECV, .comp_mask = IBV_QP_INIT_ATTR_XRCD, .xrcd = domain};
    links.push_back(*checked(host->accept(
        {{.verbs_qp = made(ibv_create_qp_ex(context, &target))}, to_private_data(number)})));
  }
  while (links[0].state() != Connection::State::kClosed) {
    if (!host->wait(Milliseconds{20'000})) return 1;
  }
  for (ibv_wc done{}; ibv_poll_cq(cq, 1, &done) == 1;) {
    std::cout << done.byte_len << " bytes: " << ibv_wc_status_str(done.status) << '\n';
  }
}
