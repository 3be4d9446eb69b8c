// The umad transport up to libibumad's boundary. tests/opensm runs it on the real library.
#include "port/umad/umad.hpp"

#include <endian.h>
#include <gmock/gmock.h>

#include <cerrno>

#include "fake_umad.hpp"
#include "port/umad/address.hpp"
#include "port/umad/choice.hpp"
#include "support/printers.hpp"

namespace fpgacm::port {
namespace {

using mad::MadClass;
using testing::HasSubstr;

std::vector<std::uint8_t> message(MadClass mgmt_class, mad::Method method = mad::Method::kSend,
                                  std::size_t size = mad::kMadSize) {
  std::vector<std::uint8_t> bytes(size, 0xab);
  EXPECT_TRUE(
      mad::encode_at(mad::Header{.mgmt_class = mgmt_class, .method = method, .tid = 7}, bytes));
  return bytes;
}

class Umad : public testing::Test {
 protected:
  void open(const UmadOptions& options = {}) {
    auto opened = open_umad(options);
    ASSERT_TRUE(opened) << to_string(opened.error());
    port = std::move(*opened);
  }

  void expect_refusal(const UmadOptions& options, ErrorCode code, const std::string& cause,
                      const std::string& next_step) const {
    const auto opened = open_umad(options);
    ASSERT_FALSE(opened) << cause;
    EXPECT_EQ(opened.error().code, code) << cause;
    EXPECT_THAT(opened.error().cause, HasSubstr(cause));
    EXPECT_THAT(opened.error().next_step, HasSubstr(next_step));
    EXPECT_EQ(fake.open_ports, 0);
  }

  Result<> send(MadClass mgmt_class, const Path& path = {.remote_lid = Lid{3}}) const {
    const auto bytes = message(mgmt_class);
    mad::Packet packet = mad::packet_of({.path = path});
    packet.payload = bytes;
    return port->send(packet);
  }

  test::FakeUmad fake;
  std::unique_ptr<Transport> port;
};

TEST_F(Umad, EachFailureToOpenNamesItsCauseAndNextStep) {
  expect_refusal({.ca = "mlx9"}, ErrorCode::kNoAdapter, "'mlx9'", "fake0 port 2");
  expect_refusal({.port = 3}, ErrorCode::kNoAdapter, "no port 3", "fake0 port 1");
  expect_refusal({.bind = Gid::from_ipv4(0xc0000207)}, ErrorCode::kNoAdapter, "192.0.2.7", "fake0");
  expect_refusal({.port = 1}, ErrorCode::kPortDown, "fake0 port 1 is down", "cable");
  fake.ib_cm_loaded = true;
  expect_refusal({}, ErrorCode::kCmClassTaken, "ib_cm", "unload");
  fake.open_error = EACCES;
  expect_refusal({}, ErrorCode::kPermissionDenied, "Permission denied", "/dev/infiniband/umad");
  fake.open_error = ENOENT;
  expect_refusal({}, ErrorCode::kSystem, "umad device", "modprobe ib_umad");
  fake.ports[1].state = 2;
  expect_refusal({}, ErrorCode::kNoSubnetManager, "fake0 port 2 has a link", "opensm");
  fake.has_adapter = false;
  expect_refusal({}, ErrorCode::kNoAdapter, "no InfiniBand or RoCE adapter", "ibstat");
}

TEST_F(Umad, TheSaWorksWhileIbCmIsLoaded) {
  fake.ib_cm_loaded = true;
  ASSERT_NO_FATAL_FAILURE(open({.cm = false}));
  EXPECT_TRUE(send(MadClass::kSa));
  EXPECT_EQ(send(MadClass::kCm).error().code, ErrorCode::kUnsupported);
  EXPECT_EQ(fake.sent.size(), 1U);
  EXPECT_EQ(port->claim_cm().error().code, ErrorCode::kCmClassTaken);
  fake.ib_cm_loaded = false;
  EXPECT_TRUE(port->claim_cm());
  EXPECT_TRUE(send(MadClass::kCm));
}

TEST_F(Umad, ARealPortNeverPosesAsASubnetManager) {
  ASSERT_NO_FATAL_FAILURE(open());
  EXPECT_FALSE(fake.issm_asked_for);
  for (const auto& agent : fake.agents) {
    EXPECT_THAT(agent.mgmt_class, testing::AnyOf(3, 7));
    EXPECT_EQ(agent.rmpp_version, agent.mgmt_class == 3 ? 1 : 0);
    EXPECT_EQ(agent.takes_sends, agent.mgmt_class == 7);
  }
}

TEST_F(Umad, ACmMessageGoesOutOnceEvenIfItsTidIsBrieflyInUse) {
  ASSERT_NO_FATAL_FAILURE(open());
  fake.busy_sends = 3;
  ASSERT_TRUE(send(MadClass::kCm, {.local_lid = Lid{10}, .remote_lid = Lid{0x123}, .sl = 5}));
  ASSERT_EQ(fake.sent.size(), 1U);
  const auto& sent = fake.sent[0];
  EXPECT_EQ(sent.timeout_ms, 0);
  EXPECT_EQ(sent.retries, 0);
  EXPECT_EQ(be16toh(sent.address.lid), 0x123);
  EXPECT_EQ(be32toh(sent.address.qpn), 1U);
  EXPECT_EQ(sent.address.sl, 5);
  EXPECT_EQ(sent.address.path_bits, 2);
  EXPECT_EQ(sent.address.pkey_index, 3);  // The full member, not the limited one at index 0.
  EXPECT_EQ(sent.address.grh_present, 0);

  fake.busy_sends = 1000;
  EXPECT_TRUE(send(MadClass::kCm));
  EXPECT_EQ(port->drops().undeliverable, 1U);
}

TEST_F(Umad, TheKernelWaitsForAQuerysAnswerButDoesNotRepeatIt) {
  ASSERT_NO_FATAL_FAILURE(open());
  EXPECT_TRUE(send(MadClass::kSa));
  EXPECT_TRUE(send(MadClass::kSa));  // Refused as a repeat, which is no error.
  ASSERT_EQ(fake.sent.size(), 1U);
  EXPECT_GT(fake.sent[0].timeout_ms, 0);
  EXPECT_EQ(fake.sent[0].retries, 0);
}

TEST_F(Umad, APartitionIsFoundOnceThePortHasJoinedIt) {
  ASSERT_NO_FATAL_FAILURE(open());
  fake.pkeys[1] = 0x0002;
  ASSERT_TRUE(send(MadClass::kCm, {.pkey = PKey{0x8002}}));
  EXPECT_EQ(fake.sent.at(0).address.pkey_index, 1);
  EXPECT_THAT(send(MadClass::kCm, {.pkey = PKey{0x8003}}).error().cause, HasSubstr("0x8003"));
}

TEST_F(Umad, WhatCannotBeUsedIsCountedAndSkipped) {
  ASSERT_NO_FATAL_FAILURE(open());
  fake.incoming = {
      {message(MadClass::kSa, mad::Method::kGet, 24), {}, ETIMEDOUT},
      {{1, 7, 2}},
      {message(MadClass::kCm), {.pkey_index = 1}},
      {message(MadClass::kCm), {.pkey_index = 99}},
      {message(MadClass::kCm), {.lid = htobe16(0x123), .sl = 4, .path_bits = 3, .pkey_index = 2}}};
  const auto packet = port->receive();
  ASSERT_TRUE(packet && mad::datagram_of(*packet));
  EXPECT_EQ(packet->path,
            (Path{.local_lid = Lid{11}, .remote_lid = Lid{0x123}, .pkey = PKey{0x8001}, .sl = 4}));
  EXPECT_EQ(port->drops().undeliverable, 1U);
  EXPECT_EQ(port->drops().malformed, 1U);
  EXPECT_EQ(port->drops().wrong_pkey, 2U);
  EXPECT_FALSE(port->receive());
}

TEST_F(Umad, ATableArrivesWholeUpToTheLimit) {
  ASSERT_NO_FATAL_FAILURE(open());
  for (const std::size_t size : {56U, 56U + 112, 56U + 112 * 500}) {
    const auto table = message(MadClass::kSa, mad::Method::kGetTableResp, size);
    fake.incoming.push_back({table});
    const auto packet = port->receive();
    ASSERT_TRUE(packet);
    EXPECT_EQ(std::vector(packet->payload.begin(), packet->payload.end()), table);
  }
  fake.incoming.push_back({message(MadClass::kSa, mad::Method::kGetTableResp, kMaxTableSize + 1)});
  EXPECT_FALSE(port->receive());
  EXPECT_EQ(port->health().error().code, ErrorCode::kExhausted);
}

TEST_F(Umad, AnAdapterThatVanishesShowsInHealthAndIsNoLongerPolled) {
  ASSERT_NO_FATAL_FAILURE(open());
  fake.read_error = EIO;
  EXPECT_FALSE(port->receive());
  EXPECT_THAT(port->health().error().cause, HasSubstr("fake0 port 2"));
  EXPECT_LT(port->descriptor(), 0);
}

TEST(UmadAddress, AGlobalPathNamesItsOwnGidByIndex) {
  const Gid ours = Gid::from(0xfec0'0000'0000'0001, Guid{5});
  const UmadPort port{.gids = {{0, Gid::link_local(Guid{5})}, {3, ours}}};
  Path path{.local_gid = ours,
            .remote_gid = Gid::from(0xfec0'0000'0000'0002, Guid{6}),
            .flow_label = 0x12345,
            .traffic_class = 9,
            .hop_limit = 2};
  const auto address = address_of(port, {.path = path});
  ASSERT_TRUE(address);
  EXPECT_EQ(address->grh_present, 1);
  EXPECT_EQ(address->gid_index, 3);
  EXPECT_EQ(address->hop_limit, 2);
  EXPECT_EQ(address->traffic_class, 9);
  EXPECT_EQ(be32toh(address->flow_label), 0x12345U);
  path.hop_limit = 255;
  EXPECT_EQ(path_of(port, *address), path);

  path.local_gid = Gid::link_local(Guid{9});
  EXPECT_FALSE(address_of(port, {.path = path}));
}

TEST(UmadAddress, OnRoceAMadHasItsPathsTrafficClass) {
  const Gid ours = Gid::from_ipv4(0xc0000201);
  const UmadPort port{.info = {.link = mad::Link::kRoceV2}, .gids = {{3, ours}}};
  const Path path{
      .local_gid = ours, .remote_gid = Gid::from_ipv4(0xc0000207), .traffic_class = 104};
  const auto address = address_of(port, {.path = path});
  ASSERT_TRUE(address);
  EXPECT_EQ(address->grh_present, 1);
  EXPECT_EQ(address->traffic_class, 104);
}

TEST_F(Umad, ItWillNotAnswerInThePeersName) {
  fake.ports[1].port_guid = htobe64(7);
  expect_refusal({.towards = Guid{7}}, ErrorCode::kInvalidArgument, "fake0 port 2 itself", "board");
  EXPECT_TRUE(open_umad({.cm = false, .towards = Guid{7}}));
  EXPECT_TRUE(open_umad({.towards = Guid{8}}));
}

TEST_F(Umad, ThePortHasItsActiveMtu) {
  fake.verbs_port.active_mtu = IBV_MTU_2048;
  EXPECT_EQ(find_umad_port({})->info.mtu, Mtu::k2048);
}

TEST_F(Umad, APortThatNeedsAGrhReachesTheSaByItsWellKnownGid) {
  fake.verbs_port.flags = IBV_QPF_GRH_REQUIRED;
  fake.ports[1].gid_prefix = htobe64(0xfec0'0000'0000'0001);
  UmadPort found = *find_umad_port({});
  found.gids = {{0, found.info.gid}};
  const ib_mad_addr_t address = *address_of(found, mad::packet_of({{.remote_lid = Lid{1}}}));
  EXPECT_EQ(address.grh_present, 1);
  EXPECT_THAT(address.gid,
              testing::ElementsAre(0xfe, 0xc0, 0, 0, 0, 0, 0, 1, 2, 0, 0, 0, 0, 0, 0, 2));
}

}  // namespace
}  // namespace fpgacm::port
