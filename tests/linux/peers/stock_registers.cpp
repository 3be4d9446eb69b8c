// stock_registers KEY IP-ADDRESS, or KEY GID OWN-GID: reaches a board's registers with librdmacm
// and libibverbs alone, as docs/wire-formats.md says. It has none of fpgacm.
#include <arpa/inet.h>
#include <endian.h>
#include <infiniband/ib.h>
#include <rdma/rdma_verbs.h>

#include <algorithm>
#include <array>
#include <cinttypes>
#include <cstring>
#include <numeric>
#include <vector>

#include "linux/peers/rdma_calls.hpp"

namespace {

constexpr int kPatienceMs = 20'000;

template <class T>
T at(const void* bytes, std::size_t offset) {
  T value{};
  std::memcpy(&value, static_cast<const char*>(bytes) + offset, sizeof value);
  return value;
}

sockaddr_ib ib_address(const char* gid, std::uint64_t service, std::uint64_t mask) {
  sockaddr_ib address{.sib_family = AF_IB,
                      .sib_pkey = 0xffff,
                      .sib_sid = htobe64(service),
                      .sib_sid_mask = htobe64(mask)};
  check(inet_pton(AF_INET6, gid, &address.sib_addr) - 1, "inet_pton");
  return address;
}

rdma_cm_id* resolve(const char* peer, const char* own_gid) {
  rdma_cm_id* id = nullptr;
  check(rdma_create_id(nullptr, &id, nullptr, own_gid != nullptr ? RDMA_PS_IB : RDMA_PS_TCP),
        "rdma_create_id");
  if (own_gid != nullptr) {
    sockaddr_ib from = ib_address(own_gid, RDMA_IB_PS_IB, RDMA_IB_IP_PS_MASK);
    sockaddr_ib to = ib_address(peer, 0x0200465047410002, UINT64_MAX);
    check(rdma_resolve_addr(id, reinterpret_cast<sockaddr*>(&from),
                            reinterpret_cast<sockaddr*>(&to), kPatienceMs),
          "rdma_resolve_addr");
  } else {
    sockaddr_in to{.sin_family = AF_INET, .sin_port = htons(7472)};
    check(inet_pton(AF_INET, peer, &to.sin_addr) - 1, "inet_pton");
    check(rdma_resolve_addr(id, nullptr, reinterpret_cast<sockaddr*>(&to), kPatienceMs),
          "rdma_resolve_addr");
  }
  check(rdma_resolve_route(id, kPatienceMs), "rdma_resolve_route");
  return id;
}

ibv_wc_status finish(rdma_cm_id* id, int posted) {
  check(posted, "post");
  ibv_wc done{};
  check(rdma_get_send_comp(id, &done) - 1, "rdma_get_send_comp");
  return done.status;
}

}  // namespace

int main(int argc, char** argv) {
  if (argc != 3 && argc != 4) return 2;
  rdma_cm_id* id = resolve(argv[2], argv[3]);
  ibv_qp_init_attr qp{.cap = {.max_send_wr = 1, .max_recv_wr = 1, .max_send_sge = 1},
                      .qp_type = IBV_QPT_RC,
                      .sq_sig_all = 1};
  check(rdma_create_qp(id, nullptr, &qp), "rdma_create_qp");

  const std::array<std::uint64_t, 2> key_record{htobe64(0x0000'464b'0000'0000),
                                                htobe64(std::strtoull(argv[1], nullptr, 0))};
  rdma_conn_param request{.private_data = key_record.data(),
                          .private_data_len = sizeof key_record,
                          .initiator_depth = 1,
                          .retry_count = 7};
  check(rdma_connect(id, &request), "rdma_connect");
  const void* reply = id->event->param.conn.private_data;
  const std::uint64_t size = be64toh(at<std::uint64_t>(reply, 16));
  const std::uint32_t rkey = be32toh(at<std::uint32_t>(reply, 24));
  std::printf("window of %" PRIu64 " bytes\n", size);

  // It reads word 0, and writes a table of the numbers after that from 0x100, and reads that back.
  constexpr std::size_t kWords = 3000;
  std::vector<std::uint32_t> words(2 * kWords);
  std::uint32_t* const table = words.data();
  std::uint32_t* const copy = table + kWords;
  ibv_mr* memory = rdma_reg_msgs(id, table, 8 * kWords);
  check(memory == nullptr ? 1 : 0, "rdma_reg_msgs");
  const auto read = [&](std::uint32_t* to, std::size_t length, std::uint64_t address) {
    return finish(id, rdma_post_read(id, nullptr, to, length, memory, 0, address, rkey));
  };
  check(read(table, 4, 0), "READ");
  std::iota(table, copy, *table + 1);
  check(finish(id, rdma_post_write(id, nullptr, table, 4 * kWords, memory, 0, 0x100, rkey)),
        "WRITE");
  check(read(copy, 4 * kWords, 0x100), "READ");
  if (std::equal(table, copy, copy)) std::puts("the table came back");
  std::printf("past the end: %s\n", ibv_wc_status_str(read(copy, 4, size)));
  rdma_disconnect(id);
  rdma_dereg_mr(memory);
  rdma_destroy_ep(id);
}
