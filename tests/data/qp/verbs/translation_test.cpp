// What we hand to libibverbs and librdmacm, read through those libraries' own structures.
#include <endian.h>
#include <gmock/gmock.h>

#include "data/qp/verbs/attributes.hpp"
#include "host/common/failures.hpp"
#include "host/rdmacm/translate.hpp"
#include "port/interfaces.hpp"
#include "tools/doctor/doctor.hpp"

namespace fpgacm {
namespace {

namespace kernel = host::kernel;
using testing::HasSubstr;

constexpr Path kPath{.local_gid = Gid::link_local(Guid{0x21}),
                     .remote_gid = Gid::link_local(Guid{0xa1}),
                     .flow_label = 0x12345,
                     .local_lid = Lid{0x0a},
                     .remote_lid = Lid{0x0304},
                     .pkey = PKey{0x8001},
                     .sl = 5,
                     .traffic_class = 0x60,
                     .mtu = Mtu::k2048,
                     .rate = 7,
                     .packet_lifetime = 18};
constexpr QpAttributes kQp{.remote_read = true,
                           .path = kPath,
                           .dest_qp_num = Qpn{0x77},
                           .rq_psn = Psn{11},
                           .max_dest_rd_atomic = 2,
                           .min_rnr_timer = 12,
                           .sq_psn = Psn{22},
                           .max_rd_atomic = 30,
                           .retry_cnt = 6,
                           .rnr_retry = 5,
                           .timeout = 19};

ibv_gid_entry entry(const Gid& gid, std::uint32_t index, ibv_gid_type type) {
  ibv_gid_entry made{.gid_index = index, .gid_type = type};
  std::copy(gid.bytes.begin(), gid.bytes.end(), made.gid.raw);
  return made;
}

data::PortTables port() {
  return {.name = "p",
          .number = 2,
          .lmc = 2,
          .max_rd_atomic = 16,
          .pkeys = {PKey{0}, PKey{0x0001}, PKey{0xffff}, PKey{0x8001}},
          .gids = {entry(kPath.local_gid, 0, IBV_GID_TYPE_IB)}};
}

TEST(Transitions, CarryEachValueToItsPlace) {
  const auto [init, rtr, rts] = *data::transitions_for(kQp, port());
  EXPECT_EQ(init.attributes.pkey_index, 3);
  EXPECT_EQ(init.attributes.port_num, 2);
  EXPECT_EQ(init.attributes.qp_access_flags, IBV_ACCESS_REMOTE_WRITE | IBV_ACCESS_REMOTE_READ);
  const ibv_ah_attr& address = rtr.attributes.ah_attr;
  EXPECT_EQ(std::tuple(address.dlid, address.sl, address.src_path_bits, address.is_global),
            std::tuple(0x0304, 5, 2, 0));
  EXPECT_EQ(rtr.attributes.path_mtu, IBV_MTU_2048);
  EXPECT_EQ(std::tuple(rtr.attributes.rq_psn, rts.attributes.sq_psn), std::tuple(11U, 22U));
  EXPECT_EQ(rts.attributes.max_rd_atomic, 16);
  EXPECT_EQ(data::provisional_init(port()).attributes.pkey_index, 1);
}

// UC and RC are as ibv_modify_qp(3) lists them.
TEST(Transitions, HaveExactlyTheMasksOfTheirType) {
  constexpr int kRtr = IBV_QP_STATE | IBV_QP_AV | IBV_QP_PATH_MTU | IBV_QP_DEST_QPN | IBV_QP_RQ_PSN;
  constexpr int kRts = IBV_QP_STATE | IBV_QP_SQ_PSN;
  constexpr int kResponds = IBV_QP_MAX_DEST_RD_ATOMIC | IBV_QP_MIN_RNR_TIMER;
  constexpr int kRequests =
      IBV_QP_MAX_QP_RD_ATOMIC | IBV_QP_RETRY_CNT | IBV_QP_RNR_RETRY | IBV_QP_TIMEOUT;
  const auto masks = [](QpType type, Role role, std::optional<Path> alternate = {}) {
    const auto steps = *data::transitions_for(
        {.type = type, .role = role, .path = kPath, .alt_path = alternate}, port());
    return std::pair{steps[1].mask, steps[2].mask};
  };
  EXPECT_EQ(masks(QpType::kUc, Role::kActive), std::pair(kRtr, kRts));
  EXPECT_EQ(masks(QpType::kRc, Role::kPassive), std::pair(kRtr | kResponds, kRts | kRequests));
  EXPECT_EQ(masks(QpType::kXrc, Role::kActive), std::pair(kRtr, kRts | kRequests));
  EXPECT_EQ(masks(QpType::kXrc, Role::kPassive),
            std::pair(kRtr | kResponds, kRts | IBV_QP_TIMEOUT));
  EXPECT_EQ(masks(QpType::kUc, Role::kActive, kPath),
            std::pair(kRtr | IBV_QP_ALT_PATH, kRts | IBV_QP_PATH_MIG_STATE));
}

TEST(Transitions, ChooseTheRoceV2EntryOfTheAddress) {
  QpAttributes qp{.path = {.local_gid = Gid::from_ipv4(0xc0000201), .hop_limit = 64}};
  data::PortTables roce = port();
  roce.ethernet = true;
  roce.gids = {entry(kPath.local_gid, 1, IBV_GID_TYPE_ROCE_V2),
               entry(qp.path.local_gid, 2, IBV_GID_TYPE_ROCE_V1)};
  EXPECT_THAT(data::transitions_for(qp, roce).error().cause, HasSubstr("no RoCEv2 GID"));
  roce.gids.push_back(entry(qp.path.local_gid, 5, IBV_GID_TYPE_ROCE_V2));
  EXPECT_EQ((*data::transitions_for(qp, roce))[1].attributes.ah_attr.grh.sgid_index, 5);
  qp.path.pkey = PKey{0x8002};
  EXPECT_THAT(data::transitions_for(qp, roce).error().cause, HasSubstr("partition 0x8002"));
}

TEST(AfIb, TheDestinationHasTheWholeServiceId) {
  const kernel::Ends ends = kernel::connecting_ends(true, kDefaultService, kPath, 0);
  EXPECT_EQ(ends.space, RDMA_PS_IB);
  EXPECT_EQ(ends.destination.ib.sib_family, AF_IB);
  EXPECT_EQ(be64toh(ends.destination.ib.sib_sid), 0x0200465047410001U);
  EXPECT_EQ(be64toh(ends.destination.ib.sib_addr.sib_interface_id), 0xa1U);
  EXPECT_EQ(be64toh(ends.source.ib.sib_addr.sib_interface_id), 0x21U);
  EXPECT_EQ(be16toh(ends.source.ib.sib_pkey), 0x8001);
  EXPECT_EQ(be64toh(ends.source.ib.sib_sid & ends.source.ib.sib_sid_mask), RDMA_IB_PS_IB);
  const kernel::Ends listener = kernel::listening_ends(true, kDefaultIpService, {}, 0);
  EXPECT_EQ(listener.space, RDMA_PS_TCP);
  EXPECT_EQ(be64toh(listener.source.ib.sib_sid), RDMA_IB_IP_PS_TCP + 7471);
}

TEST(AfIb, ThePathIsARecordThatTheKernelTakes) {
  const ibv_path_data data = kernel::path_data(kDefaultService, kPath);
  EXPECT_EQ(data.flags, 0x2bU);
  const ibv_path_record& path = data.path;
  EXPECT_EQ(std::tuple(be16toh(path.dlid), be16toh(path.slid), be16toh(path.pkey)),
            std::tuple(0x0304, 0x0a, 0x8001));
  EXPECT_EQ(data::gid_of(path.dgid), kPath.remote_gid);
  EXPECT_EQ(be32toh(path.flowlabel_hoplimit), 0x1234500U);
  EXPECT_EQ(be16toh(path.qosclass_sl), 5);
  EXPECT_EQ(std::tuple(path.reversible_numpath, path.mtu, path.rate, path.packetlifetime),
            std::tuple(0x81, 0x84, 0x87, 0x92));
}

void expect_unsupported(const Result<>& result, const char* cause) {
  ASSERT_FALSE(result) << cause;
  EXPECT_EQ(result.error().code, ErrorCode::kUnsupported);
  EXPECT_THAT(result.error().cause, HasSubstr(cause));
  EXPECT_THAT(result.error().next_step, HasSubstr("Backend::kUmad"));
}

TEST(Kernel, RefusesWhatItWouldCorruptOrIgnore) {
  expect_unsupported(kernel::check_connect(true, kDefaultService, {.private_data = {1}}),
                     "first byte");
  expect_unsupported(kernel::check_connect(true, kDefaultService, {.private_data = {0, 0x4f}}),
                     "IP version");
  EXPECT_TRUE(kernel::check_connect(true, kDefaultService, {.private_data = {0, 0, 9}}));
  EXPECT_TRUE(kernel::check_connect(true, kDefaultIpService, {.private_data = {1, 0x40}}));
  expect_unsupported(kernel::check_connect(false, kDefaultService, {}), "over RoCE");
  expect_unsupported(kernel::check_connect(false, kDefaultIpService, {.qp_type = QpType::kUc}),
                     "tcp:");
  expect_unsupported(kernel::check_connect(true, kDefaultService, {.qp = {.psn = Psn{1}}}), "PSN");
  expect_unsupported(kernel::check_connect(true, kDefaultService, {.max_retries = 3}), "retries");
  expect_unsupported(kernel::check_listen(kDefaultService), "listen");
}

TEST(Transitions, HaveAGrhInsideTheSubnetWhereThePortNeedsOne) {
  data::PortTables virtual_function = port();
  virtual_function.needs_grh = true;
  const ibv_ah_attr address = *data::address_vector(kPath, virtual_function);
  EXPECT_EQ(std::tuple(address.is_global, address.dlid), std::tuple(1, 0x0304));
  EXPECT_EQ(data::gid_of(address.grh.dgid), kPath.remote_gid);
}

TEST(Transitions, TellAVlanFromItsParent) {
  const auto on_the_vlan = [](unsigned interface, const Gid& /*peer*/) { return interface == 9; };
  EXPECT_EQ(port::choose_interface(std::array{2U, 9U}, kPath.remote_gid, on_the_vlan), 1U);
  data::PortTables roce = port();
  roce.ethernet = true;
  roce.gids = {entry(kPath.local_gid, 1, IBV_GID_TYPE_ROCE_V2),
               entry(kPath.local_gid, 3, IBV_GID_TYPE_ROCE_V2)};
  roce.gids[0].ndev_ifindex = 900'009;
  roce.gids[1].ndev_ifindex = 900'002;
  EXPECT_EQ(data::address_vector(kPath, roce)->grh.sgid_index, 3);
}

TEST(Kernel, StartsAfreshOnlyWhereLinuxWouldResendTooLate) {
  using namespace std::chrono_literals;
  EXPECT_EQ(kernel::own_resend_wait(kPath, kDefaultTimeout), 2500ms);
  EXPECT_EQ(kernel::own_resend_wait(kPath, 7s), 3500ms);
  EXPECT_EQ(kernel::own_resend_wait(kPath, 8s), std::nullopt);
  EXPECT_EQ(kernel::own_resend_wait(kPath, 900ms), std::nullopt);
}

TEST(Doctor, SaysThatARoceAdapterTakesPort4791) {
  const Gid address = Gid::from_ipv4(0xc0000201);
  std::vector<port::PortState> ports{
      {{.info = {.name = "mlx5_0 port 1", .link = mad::Link::kRoceV2}, .gids = {{3, address}}}}};
  EXPECT_THAT(doctor::udp_finding({}, {}, ports).next_step.spelled(Spelling::kCpp),
              HasSubstr("enable_roce"));
  EXPECT_FALSE(doctor::udp_finding({}, address, ports).ok);
  EXPECT_TRUE(doctor::udp_finding({}, Gid::from_ipv4(0x7f000001), ports).ok);
  ports[0].port.info.link = mad::Link::kInfiniBand;
  EXPECT_TRUE(doctor::udp_finding({}, {}, ports).ok);
}

TEST(Doctor, SaysWhenASocketsBufferIsTooSmallForAStream) {
  EXPECT_TRUE(doctor::socket_buffer_finding(8 << 20).ok);
  const doctor::Finding usual = doctor::socket_buffer_finding(212'992);
  EXPECT_FALSE(usual.ok);
  EXPECT_THAT(usual.summary, HasSubstr("208 KiB"));
  EXPECT_THAT(usual.next_step.spelled(Spelling::kCommandLine),
              HasSubstr("net.core.rmem_max=8388608"));
}

}  // namespace
}  // namespace fpgacm
