// Each finding, drawn from a healthy trace by one change.
#include <gmock/gmock.h>

#include <map>

#include "judge/byte_order.hpp"
#include "sa/records.hpp"
#include "tools/explain/edited_trace.hpp"

namespace fpgacm::test {
namespace {

using namespace mad;
using namespace std::chrono_literals;
using testing::Contains;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

// In rping.pcap, frames 1 to 3 are the handshake, 4 and 6 each side's first request, 5 the first
// ACK, and 40 and 41 the DREQ and DREP.
class Findings : public testing::Test {
 protected:
  template <class Format, class T>
  void set(std::size_t frame, T Format::*field, std::type_identity_t<T> value) {
    t[frame].edit<Format>([&](Format& body) { body.*field = value; });
  }
  // Checks what the change drew, and undoes it.
  void expect(const std::string& finding, const std::string& words = "") {
    EXPECT_THAT(t.findings(), Contains(finding));
    EXPECT_THAT(t.words(), HasSubstr(words));
    t = healthy;
  }
  void expect_only(const std::string& finding, const std::string& words = "") {
    // One changed packet leaves the peer answering what it would have dropped, which draws notes.
    std::vector<std::string> found = t.findings();
    std::erase_if(found, [&](const std::string& each) {
      return each != finding && each.starts_with("note");
    });
    EXPECT_THAT(found, ElementsAre(finding));
    expect(finding, words);
  }
  void reject(RejectReason reason) {
    t.keep({1, 2});
    t[2] = t[2].with(Rej{.remote_comm_id = req.local_comm_id, .reason = reason});
  }
  // Adds the whole healthy trace again, a second later.
  void connect_again() {
    for (EditedPacket each : healthy.packets) {
      each.time += 1s;
      t.packets.push_back(each);
    }
  }
  void ask_sa(std::uint16_t status, Method answer = Method::kGetResp) {
    t.keep({1, 2});
    for (const std::size_t frame : {1, 2}) {
      Mad mad{};
      sa::Headers headers;
      headers.common.method = frame == 1 ? Method::kGet : answer;
      headers.common.status = frame == 1 ? 0 : status;
      headers.common.attribute_id = static_cast<std::uint16_t>(sa::Attribute::kPathRecord);
      ASSERT_TRUE(sa::encode_headers(headers, mad));
      ASSERT_TRUE(
          encode_at(sa::PathRecord{.dgid = Gid::link_local(Guid{7})}, mad, sa::kDataOffset));
      t[frame].payload.assign(mad.begin(), mad.end());
    }
  }

  const EditedTrace healthy{"rping.pcap"};
  EditedTrace t = healthy;
  const Req req = t[1].as<Req>();
  const Rep rep = t[2].as<Rep>();
};

TEST_F(Findings, EveryRejectReasonHasItsWords) {
  // By the number on the wire. Nothing here comes from the table under test.
  const std::map<std::uint16_t, std::string> meanings{{1, "no free queue pair"},
                                                      {2, "no free EE context"},
                                                      {3, "out of resources"},
                                                      {4, "gave up waiting"},
                                                      {5, "not support this request"},
                                                      {6, "not know our communication ID"},
                                                      {7, "name no connection"},
                                                      {8, "nothing listens"},
                                                      {9, "this QP type"},
                                                      {10, "old connection"},
                                                      {11, "datagram channel does not exist"},
                                                      {12, "the path's GID"},
                                                      {13, "the path's LID"},
                                                      {14, "the path's service level"},
                                                      {15, "the path's traffic class"},
                                                      {16, "the path's hop limit"},
                                                      {17, "the path's rate"},
                                                      {18, "alternate path's GID"},
                                                      {19, "alternate path's LID"},
                                                      {20, "alternate path's service level"},
                                                      {21, "alternate path's traffic class"},
                                                      {22, "alternate path's hop limit"},
                                                      {23, "alternate path's rate"},
                                                      {24, "another port and CM"},
                                                      {25, "redirects us to another port"},
                                                      {26, "the path's MTU"},
                                                      {27, "RDMA READs"},
                                                      {28, "application refused"},
                                                      {29, "RNR retry count"},
                                                      {30, "already in use"},
                                                      {31, "class version"},
                                                      {32, "the path's flow label"},
                                                      {33, "alternate path's flow label"},
                                                      {34, "protocol does not define"},
                                                      {35, "ECE options"},
                                                      {36, "protocol does not define"}};
  for (const auto& [code, words] : meanings) {
    SCOPED_TRACE(code);
    reject(RejectReason{code});
    expect_only("fault rejected: frame 2, reason", words);
  }
  reject(RejectReason::kConsumer);
  expect_only("fault rejected: frame 2, reason", "missing or wrong IP CM header");
}

TEST_F(Findings, ARejectThatIsActedOnIsANote) {
  for (const auto reason : {RejectReason::kInvalidMtu, RejectReason::kPortRedirect}) {
    reject(reason);
    set(1, &Req::path_mtu, Mtu::k4096);
    connect_again();
    expect_only("note rejected: frame 2, reason", "closed, no fault");
  }
  reject(RejectReason::kInvalidMtu);
  connect_again();  // With the same MTU.
  expect_only("fault rejected: frame 2, reason");
}

TEST_F(Findings, Silence) {
  t.keep({1, 1, 1});
  expect_only("fault req_unanswered: frame 1, local_comm_id", "sent 3 times");
  t.keep({1, 1});
  t[2] = t[2].with(Rej{req.local_comm_id, {}, Rejected::kOther, 0, RejectReason::kTimeout});
  expect("fault req_unanswered: frame 1, local_comm_id", "unanswered, 1 fault");
  t.keep({1, 2, 2});
  expect_only("fault rep_unanswered: frame 2, remote_comm_id", "unanswered, 1 fault");
  t.keep({1, 2, 3, 40});
  expect_only("note dreq_unanswered: frame 4, local_comm_id");
  t.keep({1, 2, 3, 40, 40, 40});
  expect_only("fault dreq_unanswered: frame 4, local_comm_id");
  t.keep({1, 2, 4, 5});
  expect_only("note rtu_missing: frame 1", "established, no fault");
  t = EditedTrace{"mra.pcap"};
  t.keep({1, 2, 3});
  expect_only("note still_waiting: frame 1", "incomplete");
  t.keep({20, 21, 40, 41});
  expect_only("note starts_midway: frame 3", "closed, no fault");
}

TEST_F(Findings, CommunicationIds) {
  for (const bool bare : {false, true}) {
    const auto start = [&] {
      t.keep({1, 2, 3});
      if (bare) t.strip();
    };
    start();
    t[2].edit<Rep>([](Rep& m) { std::swap(m.local_comm_id, m.remote_comm_id); });
    expect("fault swapped_comm_ids: frame 2, local_comm_id");
    start();
    t[3].edit<Rtu>([](Rtu& m) { std::swap(m.local_comm_id, m.remote_comm_id); });
    expect("fault swapped_comm_ids: frame 3, local_comm_id");
    start();
    set(2, &Rep::remote_comm_id, judge::reversed(req.local_comm_id));
    expect("fault wrong_comm_id: frame 2, remote_comm_id", "byte-swapped");
    start();
    set(3, &Rtu::local_comm_id, CommId{5});
    expect("fault wrong_comm_id: frame 3, local_comm_id");
  }
  set(2, &Rep::remote_comm_id, CommId{5});
  expect("fault wrong_comm_id: frame 2, remote_comm_id");
  set(41, &Drep::remote_comm_id, CommId{5});
  expect("fault wrong_comm_id: frame 41, remote_comm_id");
  set(1, &Req::local_comm_id, CommId{});
  expect("fault zero_comm_id: frame 1, local_comm_id");
  t.keep({1, 2, 2, 3});
  set(3, &Rep::starting_psn, Psn{1});
  expect_only("fault rep_changed: frame 3, starting_psn");
}

TEST_F(Findings, AnAnswerToAnOlderRequestIsNotBlamed) {
  t.keep({1, 2, 2, 3});
  t[2].edit<Rep>([](Rep& m) { m.local_comm_id = m.remote_comm_id = CommId{5}; });
  EXPECT_THAT(t.findings(), IsEmpty());
}

TEST_F(Findings, ServiceIds) {
  for (std::size_t way = 0; way < 3; ++way) {
    set(1, &Req::service_id, judge::byte_swaps_of(req.service_id).at(way));
    expect_only("fault byte_swapped_service_id: frame 1, service_id", "is tcp:");
  }
  set(1, &Req::service_id, ServiceId{0x0100'4147'5046'0002});
  expect_only("fault byte_swapped_service_id: frame 1, service_id", "0x0200465047410001");
  reject(RejectReason::kInvalidServiceId);
  set(1, &Req::service_id, ip_service(PortSpace::kTcp, 0x2f1d));
  expect("fault byte_swapped_service_id: frame 1, service_id", "tcp:7471");
  set(1, &Req::private_data, {});
  expect_only("fault bad_ip_cm_header: frame 1, private_data");
  t = EditedTrace{"uc.pcap"};
  set(1, &Req::private_data, {});
  expect_only("note bad_ip_cm_header: frame 1, private_data");
}

TEST_F(Findings, HandshakeFields) {
  set(1, &Req::local_qpn, Qpn{1});
  expect("fault reserved_qpn: frame 1, local_qpn");
  set(2, &Rep::local_qpn, Qpn{0});
  expect("fault reserved_qpn: frame 2, local_qpn");
  set(1, &Req::local_ca_guid, Guid{});
  expect_only("fault zero_ca_guid: frame 1, local_ca_guid");
  set(2, &Rep::local_ca_guid, req.local_ca_guid);
  expect_only("fault shared_ca_guid: frame 2, local_ca_guid");
  set(1, &Req::path_mtu, Mtu{});
  expect_only("fault bad_path_mtu: frame 1, path_mtu");
  set(1, &Req::transport_service_type, TransportService::kRd);
  expect_only("fault bad_qp_type: frame 1, transport_service_type");
  t[2].payload[3] = 0x81;
  expect_only("fault bad_mad_header: frame 2, method");
  set(40, &Dreq::remote_qpn, Qpn{9});
  expect_only("fault wrong_qpn: frame 40, remote_qpn");
  t.keep({1, 2, 3, 2});
  t[4] = t[4].with(Apr{rep.local_comm_id, req.local_comm_id, 0, AprStatus::kUnsupported});
  expect_only("note alternate_path_refused: frame 4, status");
  t = EditedTrace{"xrc.pcap"};
  t[2].edit<Rep>([](Rep& m) { std::swap(m.local_qpn, m.local_eecn); });
  expect("fault reserved_qpn: frame 2, local_eecn", "With XRC");
}

TEST_F(Findings, Keys) {
  t[2].packet.deth.qkey = QKey{0x180};
  expect_only("fault wrong_qkey: frame 2, deth.qkey", "byte-swapped");
  t[2].packet.bth.destination_qp = Qpn{0x11};
  expect_only("fault wrong_mad_qp: frame 2, bth.destination_qp");
  t[2].packet.path.pkey = PKey{0x8001};
  expect_only("fault wrong_pkey: frame 2, bth.pkey");
  t[4].packet.path.pkey = PKey{0x8001};
  expect_only("fault wrong_pkey: frame 4, bth.pkey");
  set(1, &Req::pkey, PKey{});
  expect("fault wrong_pkey: frame 1, pkey");
  t[4].packet.path.pkey = PKey{0x7fff};
  EXPECT_THAT(t.findings(), IsEmpty());
}

TEST_F(Findings, Reboots) {
  t.keep({1, 2, 3});
  connect_again();
  expect("fault comm_id_reused: frame 4, local_comm_id", "rebooted");
  t.keep({1, 2, 3, 1});
  set(4, &Req::local_comm_id, CommId{5});
  expect("fault qpn_reused: frame 4, local_qpn", "stale");
  t.keep({1, 2, 3, 1});
  t[4].packet.path.remote_gid = Gid::from_ipv4(0xc000'0209);
  expect("fault shared_ca_guid: frame 4, local_ca_guid", "another address");
  connect_again();  // After a proper close.
  EXPECT_THAT(t.findings(), IsEmpty());
}

TEST_F(Findings, Data) {
  t[4].packet.bth.psn = req.starting_psn;
  expect_only("fault other_sides_psn: frame 4, bth.psn", "the other side's");
  t[6].packet.bth.psn = judge::reversed(req.starting_psn);
  expect_only("fault byte_swapped_psn: frame 6, bth.psn");
  t[4].packet.bth.psn = Psn{0};
  expect_only("fault wrong_first_psn: frame 4, bth.psn");
  t.keep({1, 2, 3, 10, 4, 10});
  expect_only("note wrong_first_psn: frame 4, bth.psn", "lost or late");
  t[4].packet.bth.destination_qp = Qpn{0x99};
  expect_only("fault wrong_qpn: frame 4, bth.destination_qp");
  t[5].packet.bth.destination_qp = Qpn{0x99};
  expect_only("fault wrong_qpn: frame 5, bth.destination_qp");
  t[4].packet.bth.destination_qp = judge::reversed(rep.local_qpn);
  expect_only("fault byte_swapped_qpn: frame 4, bth.destination_qp");
  t[4].payload.resize(mtu_bytes(req.path_mtu) + 4);
  expect_only("fault data_above_mtu: frame 4, payload");
  t[4].packet.bth.opcode = opcode(Service::kRc, Operation::kSendFirst);
  expect("fault data_below_mtu: frame 4, payload");
  t[4].packet.bth.opcode = opcode(Service::kUc, Operation::kSendOnly);
  expect_only("fault wrong_opcode: frame 4, bth.opcode");
  t[5].packet.aeth.syndrome = 0x21;
  expect_only("note receiver_not_ready: frame 5, aeth.syndrome");
  t[5].packet.aeth.syndrome = 0x60;
  expect_only("note sequence_nak: frame 5, aeth.syndrome");
  t[5].packet.aeth.syndrome = 0x62;
  expect_only("fault fatal_nak: frame 5, aeth.syndrome", "R_Key");
}

TEST_F(Findings, NeitherPsnZeroNorAnOlderFlowIsAFault) {
  t.keep({10, 1, 2, 10, 3, 4});
  t[1].packet.bth.destination_qp = t[4].packet.bth.destination_qp = Qpn{0x99};
  set(3, &Rep::starting_psn, Psn{0});
  t[4].packet.bth.psn = t[6].packet.bth.psn = Psn{0};
  t[1].packet.bth.psn = Psn{Psn::kMax};
  EXPECT_THAT(t.findings(), testing::Each(testing::StartsWith("note")));
}

TEST_F(Findings, Lookups) {
  const EditedTrace lookup{"udaddy.pcap"};
  t = lookup;
  t.keep({1, 1});
  expect_only("fault sidr_unanswered: frame 1, request_id");
  for (const int status : {1, 2, 3, 5, 200}) {
    t = lookup;
    set(2, &SidrRep::status, static_cast<SidrStatus>(status));
    expect_only("fault sidr_refused: frame 2, status", "rejected, 1 fault");
  }
  t = lookup;
  set(2, &SidrRep::request_id, CommId{5});
  expect("fault wrong_comm_id: frame 2, request_id");
  t = lookup;
  set(2, &SidrRep::qkey, QKey{5});
  expect("fault wrong_qkey: frame 2, qkey");
  t = lookup;
  t[3].packet.deth.qkey = QKey{5};
  expect_only("fault wrong_qkey: frame 3, deth.qkey");
}

TEST_F(Findings, SaQueries) {
  ask_sa(0);
  EXPECT_THAT(t.stories(), IsEmpty());
  t.keep({1, 1});
  expect_only("fault sa_unanswered: frame 1, tid");
  ask_sa(sa::kStatusNoRecords);
  expect_only("fault sa_failed: frame 2, status", "no record matches");
  ask_sa(kStatusBusy);
  expect_only("note sa_failed: frame 2, status");
  ask_sa(0, Method::kGetTableResp);
  expect_only("note sa_no_records: frame 2, attribute_offset");

  ask_sa(sa::kStatusNoRecords);
  t.keep({1, 2, 2});
  t[3].edit<Header>(
      [](Header& header) {
        header.status = 0;
        header.attribute_id = static_cast<std::uint16_t>(sa::Attribute::kNodeRecord);
      },
      0);
  t[3].edit<sa::NodeRecord>([](sa::NodeRecord& node) { node.node_guid = Guid{7}; },
                            sa::kDataOffset);
  expect_only("note sa_failed: frame 2, status", "node GUID");
}

TEST_F(Findings, DirectionComesFromTheIdsEvenWhenBothSidesChoseTheSame) {
  t.strip();
  for (EditedPacket& each : t.packets) {
    std::fill_n(each.payload.begin() + Header::kSize, &each == &t[1] ? 4 : 8, 1);
  }
  const auto stories = t.stories();
  ASSERT_EQ(stories.size(), 1U);
  std::string arrows;
  for (const trace::Rung& rung : stories[0].ladder)
    arrows += rung.from == Role::kActive ? '>' : '<';
  EXPECT_EQ(arrows, "><>><");
  EXPECT_EQ(verdict_of(stories[0]), "closed, no fault");
}

TEST_F(Findings, WhatIsKeptIsBounded) {
  using trace::Cases;
  std::size_t closed = 0;
  std::size_t evicted = 0;
  trace::Explainer explainer{[&](const trace::Story& story) {
    closed += story.outcome == trace::Story::Outcome::kClosed ? 1 : 0;
    evicted += !story.findings.empty() && story.findings[0].code == "too_many_open" ? 1 : 0;
  }};
  t.keep({1, 2, 3, 40, 41});
  for (std::size_t i = 0; i < 5 * 1000; ++i) explainer.feed(t.message(i % 5));
  EXPECT_LE(explainer.held(), Cases::kMaxClosed + 1);
  EXPECT_EQ(closed + explainer.held(), 1000U);
  for (std::uint32_t id = 1; id <= Cases::kMaxOpen + 10; ++id) {
    write_bits(t[1].payload.data(), at(Header::kSize), 32, id);
    explainer.feed(t.message(0));
  }
  EXPECT_EQ(explainer.held(), Cases::kMaxOpen);
  EXPECT_EQ(evicted, 10U);

  std::vector<std::size_t> frames{1};
  for (int i = 0; i < 100; ++i) frames.insert(frames.end(), {2, 3});
  t = healthy;
  t.keep(frames);
  const auto ladder = t.stories().at(0).ladder;
  EXPECT_EQ(ladder.size(), trace::Story::kMaxRungs);
  EXPECT_EQ(ladder[ladder.size() / 2].skipped, frames.size() - ladder.size());
}

}  // namespace
}  // namespace fpgacm::test
