// The C API on a port of the embedded fabric, with the C++ host as its peer.
#include <fpgacm/device.h>

#include "host/bench.hpp"
#include "mad/frame.hpp"

namespace fpgacm {
namespace {

constexpr Guid kCBoard{0xc99};
constexpr std::uint64_t kServices[] = {FPGACM_DEFAULT_SERVICE};
constexpr fpgacm_device_config kConfig{kCBoard.value,   1, kServices, 1, 1'000'000, 0x100,
                                       FPGACM_MTU_1024, 1, 1,         1, 15};

// Firmware's main loop, with a tick of 1 ms.
class CBoard final : public fabric::Party {
 public:
  explicit CBoard(fabric::Fabric& wire)
      : wire_(wire), transport_(must(wire.add_port({.port_guid = kCBoard}))) {
    port.lid = transport_->port().lid.value;
    const fpgacm_dialler_config dialling{kCBoard.value, 2, 1'000'000};
    EXPECT_STREQ(fpgacm_device_init(&device, &kConfig, slots_, 2), nullptr);
    EXPECT_STREQ(fpgacm_dialler_init(&dialler, &dialling), nullptr);
    wire_.attach(*this, kCBoard);
  }
  ~CBoard() override { wire_.detach(*this); }

  void service() override {
    for (; last_tick_ + 1ms <= wire_.now(); last_tick_ += 1ms) {
      fpgacm_device_tick(&device, 1);
      fpgacm_dialler_tick(&dialler, 1);
    }
    for (drain(); const auto packet = transport_->receive(); drain()) take(*packet);
  }
  [[nodiscard]] Time next_deadline() const override { return last_tick_ + 1ms; }

  [[nodiscard]] fpgacm_call call_to(Guid peer, ServiceId service = kDefaultService) const {
    fpgacm_call call{.sm_lid = fabric::kSmLid.value,
                     .peer_guid = peer.value,
                     .service_id = service.value,
                     .qpn = 0x33,
                     .timeout = 1000};
    call.path = std::bit_cast<fpgacm_path>(
        Path{.local_gid = transport_->port().gid, .local_lid = Lid{port.lid}});
    return call;
  }

  fpgacm_port port{.link = FPGACM_INFINIBAND, .pkey = 0xffff};
  fpgacm_device device{};
  fpgacm_dialler dialler{};
  std::vector<fpgacm_event> events;
  std::function<void(const fpgacm_event&)> on_event = [](const fpgacm_event&) {};

 private:
  void take(mad::Packet packet) {
    packet.path = packet.path.reversed();
    const Bytes frame = *mad::encode_frame({}, packet, frame_);
    fpgacm_mad mad;
    if (fpgacm_read_frame(&port, frame.data(), frame.size(), &mad) != FPGACM_FRAME_MAD) return;
    const fpgacm_offer offer{FPGACM_DEFAULT_SERVICE, 0x77, 0x01234567};
    if (fpgacm_answer_sidr(&offer, 1, &mad)) return send(mad);
    if (!fpgacm_dialler_handle(&dialler, &mad)) fpgacm_device_handle(&device, &mad);
  }

  void drain() {
    fpgacm_event event;
    while (fpgacm_device_poll_event(&device, &event) ||
           fpgacm_dialler_poll_event(&dialler, &event)) {
      on_event(events.emplace_back(event));
    }
    fpgacm_mad mad;
    while (fpgacm_device_poll_mad(&device, &mad) || fpgacm_dialler_poll_mad(&dialler, &mad))
      send(mad);
  }

  void send(const fpgacm_mad& mad) {
    const std::size_t size = fpgacm_write_frame(&port, &mad, frame_.data(), FPGACM_MAX_MAD_FRAME);
    mad::Packet packet = mad::decode_frame(mad::Link::kInfiniBand, {frame_.data(), size})->packet;
    packet.path = packet.path.reversed();
    must(transport_->send(packet));
  }

  fabric::Fabric& wire_;
  std::unique_ptr<port::Transport> transport_;
  fpgacm_slot slots_[2]{};
  mad::Octets<FPGACM_MAX_FRAME> frame_{};
  Time last_tick_{};
};

class CApi : public Bench {
 protected:
  const fpgacm_event& outcome_of(const fpgacm_call& call) {
    EXPECT_STREQ(fpgacm_dialler_connect(&board.dialler, &call), nullptr);
    wire.run_for(1100ms);
    return board.events.at(board.events.size() - 1);
  }

  CBoard board{wire};
};

TEST_F(CApi, AcceptsWithDataAndGivesTheRegisterValues) {
  static constexpr std::uint8_t kData[] = {7, 8};
  board.on_event = [&](const fpgacm_event& event) {
    EXPECT_EQ(fpgacm_device_accept(&board.device, event.slot, kData, 2),
              event.kind == FPGACM_OPENED);
  };
  Connection link = must(connect(kCBoard));
  EXPECT_EQ(link.info().private_data[1], 8);
  const fpgacm_qp qp = board.events.at(0).qp;
  EXPECT_EQ(qp.rq_psn, link.info().qp.sq_psn.value);
  EXPECT_EQ(qp.sq_psn, link.info().qp.rq_psn.value);
  EXPECT_EQ(qp.dest_qp_num, link.info().qp.qp_num.value);
  EXPECT_EQ(qp.path.remote_lid, pc.port().lid.value);
  must(link.disconnect());
  EXPECT_EQ(board.events.at(2).cause, FPGACM_PEER_DISCONNECTED);
  fpgacm_counters counters;
  fpgacm_device_counters(&board.device, &counters);
  EXPECT_EQ(counters.closed, 1U);
  EXPECT_EQ(counters.rejected_mtu, 1U);
}

TEST_F(CApi, DisconnectsAndSaysWhenItNeedsATick) {
  const Connection link = must(connect(kCBoard));
  wire.run_for(1ms);
  EXPECT_EQ(fpgacm_device_ticks_until_due(&board.device), FPGACM_NEVER);
  EXPECT_FALSE(fpgacm_device_disconnect(&board.device, 1));
  EXPECT_TRUE(fpgacm_device_disconnect(&board.device, 0));
  EXPECT_EQ(fpgacm_device_ticks_until_due(&board.device), 0U);
  wire.run_for(5ms);
  EXPECT_EQ(link.state(), Connection::State::kClosed);
  EXPECT_EQ(board.events.at(2).cause, FPGACM_DISCONNECTED);
}

TEST(CBufferRecord, IsWhatTheHostReads) {
  const fpgacm_buffer buffer{.address = 0x1122'3344'5566, .length = 4096, .rkey = 0xabcd};
  std::uint8_t record[FPGACM_BUFFER_RECORD_SIZE];
  fpgacm_write_buffer_record(&buffer, record);
  const RemoteBuffer read = must(buffer_in(record));
  EXPECT_EQ(std::tuple(read.address, read.length, read.rkey),
            std::tuple(0x1122'3344'5566, 4096, 0xabcd));
}

TEST_F(CApi, RefusesAndAnswersLookups) {
  board.on_event = [&](const fpgacm_event& event) {
    fpgacm_device_refuse(&board.device, event.slot, 27, nullptr, 0);
  };
  EXPECT_THAT(connect(kCBoard).error().cause, HasSubstr("REJ 27"));
  EXPECT_EQ(must(pc.lookup(kCBoard, kDefaultService)).address.qpn, Qpn{0x77});
  EXPECT_FALSE(pc.lookup(kCBoard, ServiceId{5}));
}

TEST_F(CApi, SaysWhatIsWrongWithItsArguments) {
  fpgacm_device_config config = kConfig;
  config.first_qpn = 1;
  fpgacm_slot slot;
  fpgacm_device device;
  EXPECT_THAT(fpgacm_device_init(&device, &config, &slot, 1), HasSubstr("QPNs"));
  fpgacm_call call = board.call_to(kPc, kDefaultIpService);
  call.private_data_size = 57;
  EXPECT_THAT(fpgacm_dialler_connect(&board.dialler, &call), HasSubstr("too long"));
}

TEST_F(CApi, DropsAndCountsFramesThatAreNotSound) {
  fpgacm_mad mad = std::bit_cast<fpgacm_mad>(mad::Datagram{{.remote_lid = Lid{board.port.lid}}});
  std::uint8_t frame[FPGACM_MAX_MAD_FRAME];
  EXPECT_EQ(fpgacm_write_frame(&board.port, &mad, frame, 100), 0U);
  const std::size_t size = fpgacm_write_frame(&board.port, &mad, frame, sizeof frame);
  EXPECT_EQ(fpgacm_read_frame(&board.port, frame, size, &mad), FPGACM_FRAME_MAD);
  fpgacm_read_frame(&board.port, frame, 50, &mad);
  ++board.port.lid;
  fpgacm_read_frame(&board.port, frame, size, &mad);
  frame[99] ^= 1U;
  fpgacm_read_frame(&board.port, frame, size, &mad);
  EXPECT_EQ(std::tuple(board.port.dropped_malformed, board.port.dropped_not_ours,
                       board.port.dropped_bad_crc),
            std::tuple(1, 1, 1));
}

TEST_F(CApi, DialsAHostByGuid) {
  must(pc.listen(kDefaultIpService));
  static constexpr std::uint8_t kData[] = {9};
  fpgacm_call call = board.call_to(kPc, kDefaultIpService);
  call.private_data = kData;
  call.private_data_size = 1;
  for (int round = 0; round < 2; ++round) {
    board.events.clear();
    ASSERT_STREQ(fpgacm_dialler_connect(&board.dialler, &call), nullptr);
    const Connection link = must(pc.accept(kAcceptNoQp, 1s));
    EXPECT_EQ(link.info().private_data[0], 9);
    EXPECT_EQ(board.events.at(0).qp.sq_psn, link.info().qp.rq_psn.value);
    EXPECT_EQ(board.events.at(1).kind, FPGACM_ESTABLISHED);
    fpgacm_dialler_disconnect(&board.dialler);
    wire.run_for(10ms);
    EXPECT_EQ(board.events.at(2).cause, FPGACM_DISCONNECTED);
    EXPECT_EQ(link.state(), Connection::State::kClosed);
  }
}

TEST_F(CApi, ACallThatFailsSaysWhy) {
  EXPECT_EQ(outcome_of(board.call_to(Guid{0x99})).cause, FPGACM_UNKNOWN_PEER);
  EXPECT_EQ(outcome_of(board.call_to(kBoard, ServiceId{5})).reason, 8);
  EXPECT_EQ(outcome_of(board.call_to(kPc)).cause, FPGACM_PEER_SILENT);
  wire.set_sa_state(fabric::SaState::kSilent);
  EXPECT_EQ(outcome_of(board.call_to(kBoard)).cause, FPGACM_NO_SA);
  EXPECT_EQ(board.events.size(), 4U);
}

}  // namespace
}  // namespace fpgacm
