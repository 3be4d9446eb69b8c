// stock_board rc|uc LAYOUT FILE TOLD HOST: a board with no CM, on libibverbs alone. It prints its
// QPN, waits for the file TOLD, which has the host's QPN, PSN, address, R_Key and slots, and sends
// FILE in pages of 4 KiB. It has none of fpgacm.
#include <arpa/inet.h>
#include <infiniband/verbs.h>
#include <unistd.h>

#include <fstream>
#include <iomanip>
#include <iterator>
#include <string>
#include <vector>

#include "linux/peers/rdma_calls.hpp"

namespace {

constexpr std::uint32_t kPage = 4096;
constexpr std::uint32_t kPacket = 1024;
constexpr std::uint32_t kMostMessages = 256;

struct Told {
  std::uint32_t qpn = 0;
  std::uint32_t psn = 0;
  std::uint64_t address = 0;
  std::uint32_t rkey = 0;
  std::uint32_t slots = 0;
};

template <class T>
T* made(T* thing, const char* call) {
  check(thing == nullptr ? 1 : 0, call);
  return thing;
}

Told await_terms(const char* path) {
  for (Told told;; usleep(10'000)) {
    if (std::ifstream{path} >> std::setbase(0) >> told.qpn >> told.psn >> told.address >>
        told.rkey >> told.slots)
      return told;
  }
}

void aim(ibv_qp* qp, const Told& told, const std::string& host) {
  const bool is_rc = qp->qp_type == IBV_QPT_RC;
  ibv_qp_attr to{
      .qp_state = IBV_QPS_INIT,
      .path_mtu = IBV_MTU_1024,
      .sq_psn = told.psn,
      .dest_qp_num = told.qpn,
      // GID 1 is the guest's IPv4 address.
      .ah_attr = {.grh = {.sgid_index = 1, .hop_limit = 1}, .is_global = 1, .port_num = 1},
      .port_num = 1,
      .timeout = 17,
      .retry_cnt = 7,
      .rnr_retry = 7};
  check(inet_pton(AF_INET6, ("::ffff:" + host).c_str(), &to.ah_attr.grh.dgid) - 1, "inet_pton");
  check(
      ibv_modify_qp(qp, &to, IBV_QP_STATE | IBV_QP_PKEY_INDEX | IBV_QP_PORT | IBV_QP_ACCESS_FLAGS),
      "INIT");
  to.qp_state = IBV_QPS_RTR;
  check(ibv_modify_qp(qp, &to,
                      IBV_QP_STATE | IBV_QP_AV | IBV_QP_PATH_MTU | IBV_QP_DEST_QPN | IBV_QP_RQ_PSN |
                          (is_rc ? IBV_QP_MAX_DEST_RD_ATOMIC | IBV_QP_MIN_RNR_TIMER : 0)),
        "RTR");
  to.qp_state = IBV_QPS_RTS;
  const int for_rc = IBV_QP_TIMEOUT | IBV_QP_RETRY_CNT | IBV_QP_RNR_RETRY | IBV_QP_MAX_QP_RD_ATOMIC;
  check(ibv_modify_qp(qp, &to, IBV_QP_STATE | IBV_QP_SQ_PSN | (is_rc ? for_rc : 0)), "RTS");
}

// In `slots` each packet is a WRITE, and a page's last has the slot's number. Returns how many.
std::size_t post_all(ibv_qp* qp, const ibv_mr& data, const std::string& layout, const Told& told) {
  const std::uint32_t size = layout == "slots" ? kPacket : kPage;
  for (std::uint32_t at = 0; at < data.length; at += size) {
    ibv_sge piece{reinterpret_cast<std::uintptr_t>(data.addr) + at, size, data.lkey};
    ibv_send_wr work{.sg_list = &piece, .num_sge = 1, .opcode = IBV_WR_RDMA_WRITE};
    if (layout == "sends") work.opcode = IBV_WR_SEND_WITH_IMM;
    if (layout == "slots" && (at + size) % kPage == 0) work.opcode = IBV_WR_RDMA_WRITE_WITH_IMM;
    work.imm_data = htonl(at / kPage % told.slots);
    work.wr.rdma = {told.address + at % (told.slots * kPage), told.rkey};
    ibv_send_wr* refused = nullptr;
    check(ibv_post_send(qp, &work, &refused), "ibv_post_send");
  }
  return data.length / size;
}

void await_completions(ibv_cq* queue, std::size_t count) {
  while (count > 0) {
    ibv_wc done{};
    if (ibv_poll_cq(queue, 1, &done) == 0) {
      usleep(1000);
      continue;
    }
    check(done.status, ibv_wc_status_str(done.status));
    --count;
  }
}

}  // namespace

int main(int argc, char** argv) {
  if (argc != 6) return 2;
  std::ifstream file{argv[3]};
  std::vector<char> data{std::istreambuf_iterator<char>{file}, {}};
  ibv_device** devices = made(ibv_get_device_list(nullptr), "ibv_get_device_list");
  ibv_context* context = made(ibv_open_device(made(*devices, "an adapter")), "ibv_open_device");
  ibv_pd* domain = made(ibv_alloc_pd(context), "ibv_alloc_pd");
  ibv_mr* region = made(ibv_reg_mr(domain, data.data(), data.size(), 0), "ibv_reg_mr");
  ibv_cq* queue = made(ibv_create_cq(context, kMostMessages, nullptr, nullptr, 0), "ibv_create_cq");
  ibv_qp_init_attr shape{.send_cq = queue,
                         .recv_cq = queue,
                         .cap = {kMostMessages, 1, 1, 1},
                         .qp_type = std::string{argv[1]} == "uc" ? IBV_QPT_UC : IBV_QPT_RC,
                         .sq_sig_all = 1};
  ibv_qp* qp = made(ibv_create_qp(domain, &shape), "ibv_create_qp");
  std::printf("QPN %u\n", qp->qp_num);
  std::fflush(stdout);
  const Told told = await_terms(argv[4]);
  aim(qp, told, argv[5]);
  await_completions(queue, post_all(qp, *region, argv[2], told));
  ibv_destroy_qp(qp);
  ibv_destroy_cq(queue);
  ibv_dereg_mr(region);
  ibv_dealloc_pd(domain);
  ibv_close_device(context);
  ibv_free_device_list(devices);
}
