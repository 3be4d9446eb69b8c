// linux_listener ADDRESS PORT accept|reject: answers one request through the kernel's CM, with
// "from Linux" as its private data, and prints what the kernel made of it. It has none of fpgacm.
#include <netdb.h>
#include <rdma/rdma_cma.h>

#include <array>
#include <cstdio>
#include <string>
#include <string_view>

#include "linux/peers/rdma_calls.hpp"

namespace {

std::string address_of(const sockaddr* address) {
  std::array<char, NI_MAXHOST> text{};
  getnameinfo(address, sizeof(sockaddr_in6), text.data(), text.size(), nullptr, 0, NI_NUMERICHOST);
  return text.data();
}

void describe(rdma_cm_id* id) {
  std::printf("request from %s to %s with ", address_of(rdma_get_peer_addr(id)).c_str(),
              address_of(rdma_get_local_addr(id)).c_str());
  const rdma_conn_param& request = id->event->param.conn;
  for (int i = 0; i < request.private_data_len; ++i) {
    std::printf("%02x", static_cast<const unsigned char*>(request.private_data)[i]);
  }
  std::puts("");
}

}  // namespace

int main(int argc, char** argv) {
  if (argc != 4) return 2;
  std::setvbuf(stdout, nullptr, _IOLBF, 0);
  const rdma_addrinfo hints{.ai_flags = RAI_PASSIVE, .ai_port_space = RDMA_PS_TCP};
  rdma_addrinfo* where = nullptr;
  check(rdma_getaddrinfo(argv[1], argv[2], &hints, &where), "rdma_getaddrinfo");
  ibv_qp_init_attr qp{.cap = {.max_send_wr = 1, .max_recv_wr = 1}};
  rdma_cm_id* listener = nullptr;
  check(rdma_create_ep(&listener, where, nullptr, &qp), "rdma_create_ep");
  rdma_freeaddrinfo(where);
  check(rdma_listen(listener, 1), "rdma_listen");
  std::puts("listening");

  rdma_cm_id* id = nullptr;
  check(rdma_get_request(listener, &id), "rdma_get_request");
  describe(id);
  constexpr std::string_view kReply = "from Linux";
  if (std::string_view{argv[3]} == "reject") {
    check(rdma_reject(id, kReply.data(), kReply.size()), "rdma_reject");
  } else {
    rdma_conn_param reply{.private_data = kReply.data(), .private_data_len = kReply.size()};
    check(rdma_accept(id, &reply), "rdma_accept");
    std::printf("established on QP 0x%06x\n", id->qp->qp_num);
    await_disconnect(id);
  }
  rdma_destroy_ep(id);
  rdma_destroy_ep(listener);
}
