// linux_server PORT: accepts every request through the kernel's CM, with a real queue pair, until
// it is killed. It has none of fpgacm.
#include <netinet/in.h>
#include <rdma/rdma_cma.h>

#include <cstdio>
#include <string>

namespace {

bool accept_request(rdma_cm_id* id, const rdma_conn_param& request) {
  ibv_qp_init_attr qp{.cap = {.max_send_wr = 1, .max_recv_wr = 1}, .qp_type = IBV_QPT_RC};
  rdma_conn_param reply{.responder_resources = request.responder_resources,
                        .initiator_depth = request.initiator_depth};
  return rdma_create_qp(id, nullptr, &qp) == 0 && rdma_accept(id, &reply) == 0;
}

void serve(rdma_cm_event* event) {
  rdma_cm_id* id = event->id;
  bool lives = event->event == RDMA_CM_EVENT_ESTABLISHED;
  if (event->event == RDMA_CM_EVENT_CONNECT_REQUEST) lives = accept_request(id, event->param.conn);
  if (event->event == RDMA_CM_EVENT_DISCONNECTED) rdma_disconnect(id);
  rdma_ack_cm_event(event);
  if (lives) return;
  if (id->qp != nullptr) rdma_destroy_qp(id);
  rdma_destroy_id(id);
}

}  // namespace

int main(int argc, char** argv) {
  if (argc != 2) return 2;
  sockaddr_in address{.sin_family = AF_INET,
                      .sin_port = htons(static_cast<std::uint16_t>(std::stoi(argv[1])))};
  rdma_event_channel* channel = rdma_create_event_channel();
  rdma_cm_id* listener = nullptr;
  if (channel == nullptr || rdma_create_id(channel, &listener, nullptr, RDMA_PS_TCP) != 0 ||
      rdma_bind_addr(listener, reinterpret_cast<sockaddr*>(&address)) != 0 ||
      rdma_listen(listener, 64) != 0) {
    std::perror("cannot listen");
    return 1;
  }
  std::puts("listening");
  std::fflush(stdout);
  for (rdma_cm_event* event = nullptr; rdma_get_cm_event(channel, &event) == 0;) serve(event);
}
