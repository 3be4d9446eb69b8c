// The whole device through the C API, with a scripted host on the other end of its frames.
#include <fpgacm/device.h>
#include <gmock/gmock.h>

#include <algorithm>
#include <array>
#include <string>
#include <vector>

#include "mad/ethernet.hpp"
#include "mad/frame.hpp"
#include "mad/sidr.hpp"
#include "tests/fpga_ref/bench.hpp"

namespace fpgacm {
namespace {

using mad::Operation;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

class CWholeBoard : public testing::Test {
 protected:
  static constexpr Path kToBoard = ref::kArrival.reversed();
  static constexpr std::uint64_t kService = FPGACM_DEFAULT_SERVICE;

  void SetUp() override { ASSERT_EQ(init(engines.data(), engines.size()), nullptr); }

  const char* init(fpgacm_engine* with, std::size_t count) {
    const fpgacm_port address{.link = FPGACM_INFINIBAND, .lid = 2, .pkey = 0xffff};
    return fpgacm_board_init(&board, fpgacm_fixed_link_init(&link, &address), &config, slots.data(),
                             with, count);
  }

  bool feed(const mad::Packet& packet) {
    const Bytes frame = *mad::encode_frame({}, packet, in);
    return fpgacm_board_handle(&board, frame.data(), frame.size());
  }

  /// The events and then the frames, each as a word.
  std::vector<std::string> drain() {
    std::vector<std::string> words;
    for (fpgacm_event event; fpgacm_board_poll_event(&board, &event);) {
      words.emplace_back(name_of(static_cast<ref::EventKind>(event.kind)));
      cause = event.cause;
    }
    while (const std::size_t size = fpgacm_board_poll_frame(&board, out.data(), out.size())) {
      words.push_back(
          word_for(mad::decode_frame(mad::Link::kInfiniBand, {out.data(), size})->packet));
    }
    return words;
  }

  std::string word_for(const mad::Packet& packet) {
    const auto datagram = mad::datagram_of(packet);
    if (!datagram) {
      if (mad::operation_of(packet.bth.opcode) != Operation::kAcknowledge) {
        return "data to " + std::to_string(packet.bth.destination_qp.value);
      }
      return packet.aeth.syndrome < 0x20 ? "ACK" : "NAK";
    }
    last_mad = datagram->mad;
    switch (mad::cm_attribute(last_mad)) {
      case mad::CmAttribute::kRep: return "REP";
      case mad::CmAttribute::kDreq: return "DREQ";
      case mad::CmAttribute::kDrep: return "DREP";
      case mad::CmAttribute::kSidrRep: return "SIDR_REP";
      default: return "other";
    }
  }

  template <class Message>
  std::vector<std::string> send(const Message& message) {
    feed(mad::packet_of(ref::datagram_with(message, kToBoard)));
    return drain();
  }

  mad::Rep open(std::uint32_t host = 1) {
    mad::Req req = ref::req_from(host);
    req.local_qpn = Qpn{10 + host};
    EXPECT_THAT(send(req), ElementsAre("opened", "REP"));
    return mad::decode_cm<mad::Rep>(last_mad);
  }

  mad::Rep establish(std::uint32_t host = 1) {
    const mad::Rep rep = open(host);
    EXPECT_THAT(send(ref::answer<mad::Rtu>(rep)), ElementsAre("established"));
    return rep;
  }

  [[nodiscard]] mad::Packet write_to(const mad::Rep& rep, std::uint32_t rkey) const {
    return {.path = kToBoard,
            .bth = {.opcode = mad::opcode(mad::Service::kRc, Operation::kWriteOnly),
                    .destination_qp = rep.local_qpn,
                    .acknowledge_request = true,
                    .psn = rep.starting_psn},
            .reth = {exposed.address, rkey, 4},
            .payload = payload};
  }

  void expose() {
    ASSERT_TRUE(fpgacm_engine_expose(engines.data(), memory.data(), &exposed, FPGACM_REMOTE_WRITE));
  }

  void post_send(std::size_t slot, std::size_t size) {
    const fpgacm_work work{.op = FPGACM_SEND, .local = memory.data(), .size = size};
    ASSERT_TRUE(fpgacm_engine_post(&engines.at(slot), &work));
  }

  std::vector<std::string> run_to_next_timer() {
    fpgacm_board_tick(&board, fpgacm_board_ticks_until_due(&board));
    return drain();
  }

  fpgacm_device_config config{.node_guid = 0xf00d,
                              .seed = 1,
                              .services = &kService,
                              .service_count = 1,
                              .tick_ns = 1000,
                              .first_qpn = 0x100,
                              .mtu = FPGACM_MTU_1024,
                              .qp_types = 1 << FPGACM_RC | 1 << FPGACM_UC};
  fpgacm_fixed_link link{};
  fpgacm_board board{};
  std::array<fpgacm_slot, 2> slots{};
  std::array<fpgacm_engine, 2> engines{};
  const fpgacm_buffer exposed{.address = 0x1000, .length = 4, .rkey = 7};
  const std::array<std::uint8_t, 4> payload{1, 2, 3, 4};
  std::vector<std::uint8_t> memory = std::vector<std::uint8_t>(64 * 1024);
  mad::Octets<1024 + FPGACM_FRAME_OVERHEAD> in{}, out{};
  mad::Mad last_mad{};
  std::uint8_t cause = 0;
};

TEST_F(CWholeBoard, DataLandsAndStandsForTheRtu) {
  const mad::Rep rep = open();
  expose();
  EXPECT_FALSE(feed(write_to(rep, exposed.rkey)));
  EXPECT_THAT(drain(), ElementsAre("established", "ACK"));
  EXPECT_THAT(std::span{memory}.first(4), ElementsAre(1, 2, 3, 4));
  EXPECT_EQ(fpgacm_board_ticks_until_due(&board), FPGACM_NEVER);
}

TEST_F(CWholeBoard, AnAckThatIsOwedLeavesAheadOfTheDreq) {
  const mad::Rep rep = establish();
  expose();
  feed(write_to(rep, exposed.rkey));
  EXPECT_TRUE(fpgacm_board_disconnect(&board, 0));
  EXPECT_THAT(drain(), ElementsAre("ACK", "DREQ"));
}

TEST_F(CWholeBoard, AnAckThatIsOwedLeavesAheadOfTheDrep) {
  const mad::Rep rep = establish();
  expose();
  feed(write_to(rep, exposed.rkey));
  EXPECT_THAT(send(ref::answer<mad::Dreq>(rep)), ElementsAre("closed", "ACK", "DREP"));
}

TEST_F(CWholeBoard, AQueuePairThatFailsClosesItsConnection) {
  const mad::Rep rep = establish();
  expose();
  feed(write_to(rep, exposed.rkey + 1));
  EXPECT_THAT(drain(), ElementsAre("NAK"));
  EXPECT_EQ(fpgacm_board_ticks_until_due(&board), 0U);
  EXPECT_THAT(run_to_next_timer(), ElementsAre("DREQ"));
}

TEST_F(CWholeBoard, ASilentPeerLosesItsSlotWithOneDreq) {
  establish();
  post_send(0, 1);
  EXPECT_THAT(drain(), ElementsAre("data to 11"));
  EXPECT_THAT(run_to_next_timer(), IsEmpty());  // The REQ allowed no retry.
  EXPECT_THAT(run_to_next_timer(), ElementsAre("closed", "DREQ"));
  EXPECT_EQ(cause, FPGACM_PEER_SILENT);
  EXPECT_EQ(fpgacm_board_ticks_until_due(&board), FPGACM_NEVER);
}

TEST_F(CWholeBoard, QueuePairsTakeTurns) {
  for (const std::uint32_t host : {1, 2}) {
    mad::Req req = ref::req_from(host);
    req.local_qpn = Qpn{10 + host};
    req.transport_service_type = mad::TransportService::kUc;  // No window holds it back.
    send(req);
    post_send(host - 1, memory.size());
    if (host == 1) drain();
  }
  post_send(0, memory.size());
  const std::vector<std::string> words = drain();
  ASSERT_EQ(words.size(), 128U);
  EXPECT_THAT(std::span{words}.first(64), testing::Contains("data to 11").Times(32));
}

TEST_F(CWholeBoard, AnswersLookups) {
  const std::array<fpgacm_offer, FPGACM_BOARD_OFFERS + 1> offers{{{kService, 0x55, 9}}};
  EXPECT_FALSE(fpgacm_board_offer(&board, offers.data(), offers.size()));
  EXPECT_TRUE(fpgacm_board_offer(&board, offers.data(), 1));
  EXPECT_THAT(send(mad::SidrReq{.service_id = kDefaultService}), ElementsAre("SIDR_REP"));
  EXPECT_EQ(mad::decode_cm<mad::SidrRep>(last_mad).qpn, Qpn{0x55});
}

TEST_F(CWholeBoard, WithNoEnginesDataIsTheOwners) {
  ASSERT_EQ(init(nullptr, 1), nullptr);
  EXPECT_TRUE(feed(write_to(open(), 0)));
  fpgacm_device_data_arrived(fpgacm_board_responder(&board), 0);
  EXPECT_THAT(drain(), ElementsAre("established"));
}

TEST_F(CWholeBoard, CountsWhatItDropsByCause) {
  mad::Packet packet = write_to(open(), 0);
  const Bytes frame = *mad::encode_frame({}, packet, in);
  fpgacm_board_handle(&board, frame.data(), frame.size() - 8);
  in[frame.size() - 1] ^= 1U;
  fpgacm_board_handle(&board, frame.data(), frame.size());
  packet.path.pkey = PKey{0x8001};
  feed(packet);
  packet.path.remote_lid = Lid{9};
  feed(packet);
  fpgacm_link_drops drops{};
  fpgacm_board_drops(&board, &drops);
  EXPECT_THAT(drops, testing::FieldsAre(1, 1, 1, 1, 0, 0, 0, 0));
  EXPECT_THAT(drain(), IsEmpty());
}

// IPv6 and a VLAN tag make the longest frames of any link.
TEST_F(CWholeBoard, TheHeadersBufferSizesHoldTheLongestFrames) {
  constexpr std::uint16_t kVlan = 5;
  const Gid own = Gid::link_local(Guid{2});
  const Gid peer = Gid::link_local(Guid{1});
  fpgacm_ethernet_config address{.mac = {2, 0, 0, 0, 0, 2}};
  std::ranges::copy(own.bytes, address.ip);
  address.vlan = kVlan;
  address.mtu = config.mtu = FPGACM_MTU_4096;
  address.tick_ns = config.tick_ns;
  fpgacm_ethernet ethernet{};
  ASSERT_EQ(fpgacm_board_init(&board, fpgacm_ethernet_init(&ethernet, &address), &config,
                              slots.data(), engines.data(), slots.size()),
            nullptr);

  mad::Req req = ref::req_from(1);
  req.path_mtu = Mtu::k4096;
  Path path = kToBoard;
  path.local_gid = peer;
  path.remote_gid = own;
  path.hop_limit = 64;
  const mad::Datagram datagram = ref::datagram_with(req, path);
  const mad::Envelope envelope{mad::Mac{0x0200'0000'0002}, mad::Mac{0x0200'0000'0001},
                               mad::EtherType::kIpv6, kVlan};
  const Bytes packet = *mad::encode_frame({.link = mad::Link::kRoceV2}, mad::packet_of(datagram),
                                          MutableBytes{in}.subspan(envelope.size()));
  const Bytes frame = mad::seal_ethernet(envelope, packet.size(), in);
  fpgacm_board_handle(&board, frame.data(), frame.size());
  fpgacm_event event{};
  ASSERT_TRUE(fpgacm_board_poll_event(&board, &event));

  // Ethernet 14, tag 4, IPv6 40, UDP 8, BTH 12 and ICRC 4.
  constexpr std::size_t kAround = 82;
  mad::Octets<FPGACM_MAX_FRAME> buffer{};
  EXPECT_EQ(fpgacm_board_poll_frame(&board, buffer.data(), FPGACM_MAX_MAD_FRAME),
            kAround + mad::Deth::kSize + mad::kMadSize);
  const fpgacm_work work{.op = FPGACM_WRITE, .local = memory.data(), .size = 4096};
  ASSERT_TRUE(fpgacm_engine_post(engines.data(), &work));
  EXPECT_EQ(fpgacm_board_poll_frame(&board, buffer.data(), buffer.size()),
            kAround + mad::Reth::kSize + work.size);
}

TEST_F(CWholeBoard, ABadSetUpIsNamed) {
  EXPECT_THAT(init(nullptr, FPGACM_BOARD_SLOTS + 1), HasSubstr("FPGACM_BOARD_SLOTS"));
  config.qp_types = 1 << FPGACM_XRC;
  EXPECT_THAT(init(engines.data(), 1), HasSubstr("RC and UC"));
  const fpgacm_port nowhere{.link = 9};
  EXPECT_THAT(fpgacm_board_init(&board, fpgacm_fixed_link_init(&link, &nowhere), &config,
                                slots.data(), nullptr, 1),
              HasSubstr("link"));
}

}  // namespace
}  // namespace fpgacm
