// Registers and identity through the C API, with a scripted host on the other end of its frames.
#include <fpgacm/device.h>
#include <gmock/gmock.h>

#include <array>
#include <vector>

#include "mad/buffer_record.hpp"
#include "mad/control.hpp"
#include "mad/frame.hpp"
#include "tests/fpga_ref/bench.hpp"

namespace fpgacm {
namespace {

using mad::Operation;
using testing::ElementsAre;
using testing::HasSubstr;

constexpr Path kToBoard = ref::kArrival.reversed();
constexpr mad::SidrReq kWhoAreYou{.request_id = CommId{3}, .service_id = kControlService};

mad::Req control_req(std::uint64_t key) {
  mad::Req req = ref::req_from(9);
  req.service_id = kControlService;
  req.initiator_depth = 1;
  EXPECT_TRUE(mad::encode_at(mad::KeyRecord{.key = key}, req.private_data));
  return req;
}

class CControl : public testing::Test {
 protected:
  static constexpr std::uint64_t kService = FPGACM_DEFAULT_SERVICE;

  const char* init() {
    const fpgacm_port address{.link = FPGACM_INFINIBAND, .lid = 2, .pkey = 0xffff};
    const fpgacm_device_config device{.node_guid = 0xf00d,
                                      .services = &kService,
                                      .service_count = 1,
                                      .tick_ns = 1'000'000,
                                      .first_qpn = 0x100,
                                      .mtu = FPGACM_MTU_1024,
                                      .qp_types = 1 << FPGACM_RC};
    EXPECT_EQ(fpgacm_board_init(&board, fpgacm_fixed_link_init(&link, &address), &device, &slot,
                                &engine, 1),
              nullptr);
    return fpgacm_control_init(&control, &board, &config);
  }

  void feed(const mad::Packet& packet) {
    const Bytes frame = *mad::encode_frame({}, packet, in);
    EXPECT_FALSE(fpgacm_board_handle(&board, frame.data(), frame.size()));
  }
  /// The last packet that it sends.
  mad::Packet drain() {
    for (fpgacm_event event; fpgacm_board_poll_event(&board, &event);) ++events;
    mad::Packet last;
    while (const std::size_t size = fpgacm_board_poll_frame(&board, out.data(), out.size()))
      last = mad::decode_frame(mad::Link::kInfiniBand, {out.data(), size})->packet;
    return last;
  }
  template <class Message>
  mad::Packet send(const Message& message) {
    feed(mad::packet_of(ref::datagram_with(message, kToBoard)));
    return drain();
  }
  template <class Answer, class Message>
  Answer ask(const Message& message) {
    const mad::Mad mad = mad::datagram_of(send(message)).value_or(mad::Datagram{}).mad;
    EXPECT_EQ(mad::cm_attribute(mad), Answer::kAttribute);
    return mad::decode_cm<Answer>(mad);
  }
  mad::Identity identity() {
    return mad::decode_at<mad::Identity>(ask<mad::SidrRep>(kWhoAreYou).private_data);
  }
  static mad::Packet request(const mad::Rep& rep, Operation operation, std::uint32_t psn,
                             std::uint64_t address, Bytes payload = {}) {
    return {.path = kToBoard,
            .bth = {.opcode = mad::opcode(mad::Service::kRc, operation),
                    .destination_qp = rep.local_qpn,
                    .psn = Psn{(rep.starting_psn.value + psn) & Psn::kMax}},
            .reth = {address, mad::decode_at<mad::BufferRecord>(rep.private_data).rkey, 4},
            .payload = payload};
  }

  fpgacm_fixed_link link{};
  fpgacm_board board{};
  fpgacm_slot slot{};
  fpgacm_engine engine{};
  fpgacm_control control{};
  std::array<fpgacm_control_slot, 2> control_slots{};
  std::array<std::uint8_t, 32> last_reads{};
  fpgacm_identity own{.name = "adc", .design_version = 7, .capabilities = FPGACM_CAN_STREAM};
  fpgacm_control_config config{.identity = &own,
                               .window = {.size = 64, .read_shift = 4, .word_shift = 2},
                               .needs_key = true,
                               .key = 5,
                               .slots = control_slots.data(),
                               .slot_count = control_slots.size(),
                               .last_reads = last_reads.data(),
                               .last_reads_size = last_reads.size()};
  const std::array<std::uint8_t, 4> word{1, 2, 3, 4};
  mad::Octets<1024 + FPGACM_FRAME_OVERHEAD> in{}, out{};
  int events = 0;
};

TEST_F(CControl, ABusIsPolledAndFinished) {
  ASSERT_EQ(init(), nullptr);
  EXPECT_EQ(ask<mad::Rej>(control_req(6)).reason, RejectReason::kConsumer);
  const auto rep = ask<mad::Rep>(control_req(5));
  EXPECT_EQ(rep.local_qpn, Qpn{0x101});
  fpgacm_access access;
  EXPECT_FALSE(fpgacm_control_poll_access(&control, &access));

  feed(request(rep, Operation::kWriteOnly, 0, 8, word));
  ASSERT_TRUE(fpgacm_control_poll_access(&control, &access));
  EXPECT_EQ(access.address, 8U);
  EXPECT_EQ(access.read, nullptr);
  EXPECT_THAT(Bytes(access.write, access.size), ElementsAre(1, 2, 3, 4));
  fpgacm_control_finish(&control);
  EXPECT_EQ(fpgacm_board_ticks_until_due(&board), 0U);
  EXPECT_EQ(drain().aeth.syndrome, 0x1f);

  feed(request(rep, Operation::kReadRequest, 1, 12));
  ASSERT_TRUE(fpgacm_control_poll_access(&control, &access));
  EXPECT_EQ(access.write, nullptr);
  fpgacm_control_fail(&control, access.address);
  EXPECT_EQ(drain().aeth.syndrome, 0x63);
  const mad::Identity told = identity();
  EXPECT_EQ(told.fault_address, 12U);
  EXPECT_EQ(told.register_errors, 1U);
  EXPECT_EQ(told.wrong_keys, 1U);
  EXPECT_EQ(events, 0);
}

TEST_F(CControl, PlainMemoryNeedsNoPolling) {
  std::array<std::uint8_t, 64> memory{};
  config.memory = memory.data();
  ASSERT_EQ(init(), nullptr);
  const auto rep = ask<mad::Rep>(control_req(5));
  feed(request(rep, Operation::kWriteOnly, 0, 60, word));
  drain();
  EXPECT_EQ(memory[63], 4);
  feed(request(rep, Operation::kReadRequest, 1, 60));
  EXPECT_THAT(drain().payload, ElementsAre(1, 2, 3, 4));
}

TEST_F(CControl, WithNoWindowItOnlyTellsWhoItIsAndFollowsItsStreams) {
  config = {.identity = &own};
  ASSERT_EQ(init(), nullptr);
  EXPECT_EQ(ask<mad::Rej>(control_req(5)).reason, RejectReason::kInvalidServiceId);
  const auto rep = ask<mad::Rep>(ref::req_from(1));
  send(ref::answer<mad::Rtu>(rep));
  own.sent_bytes = 99;
  for (int i = 0; i < 5; ++i) fpgacm_board_tick(&board, 700);
  in[20] ^= 1U;
  fpgacm_board_handle(&board, in.data(), 290);
  mad::Identity told = identity();
  EXPECT_EQ(told.guid, Guid{0xf00d});
  EXPECT_STREQ(reinterpret_cast<const char*>(told.name.data()), "adc");
  EXPECT_EQ(told.capabilities, mad::capability::kStream | mad::capability::kRc);
  EXPECT_EQ(told.streams, 1);
  EXPECT_EQ(told.stream_lid, Lid{3});
  EXPECT_EQ(told.sent_bytes, 99U);
  EXPECT_EQ(told.uptime, 3U);
  EXPECT_EQ(told.refusals, 1U);
  EXPECT_EQ(told.bad_packets, 1U);

  std::array<std::uint8_t, 4> data{};
  const fpgacm_work work{.op = FPGACM_SEND, .local = data.data(), .size = data.size()};
  ASSERT_TRUE(fpgacm_engine_post(&engine, &work));
  for (int i = 0; i < 3; ++i) {  // Nobody acknowledges it.
    drain();
    fpgacm_board_tick(&board, 1000);
  }
  drain();
  told = identity();
  EXPECT_EQ(told.streams, 0);
  EXPECT_EQ(told.connections, 1U);
  EXPECT_EQ(told.timeouts, 1U);
  EXPECT_EQ(told.last_close, FPGACM_PEER_SILENT);
}

TEST_F(CControl, ABadConfigurationIsNamed) {
  const fpgacm_control_config good = config;
  const auto fault_of = [&](auto change) {
    config = good;
    change();
    const char* const fault = init();
    return std::string{fault != nullptr ? fault : ""};
  };
  EXPECT_THAT(fault_of([&] { config.identity = nullptr; }), HasSubstr("identity"));
  EXPECT_THAT(fault_of([&] { config.window.size = 66; }), HasSubstr("whole words"));
  EXPECT_THAT(fault_of([&] { config.window.read_shift = 1; }), HasSubstr("longest READ"));
  EXPECT_THAT(fault_of([&] { config.window.word_shift = 4; }), HasSubstr("words"));
  EXPECT_THAT(fault_of([&] { config.slot_count = 0; }), HasSubstr("slots"));
  EXPECT_THAT(fault_of([&] { --config.last_reads_size; }), HasSubstr("last_reads"));
  EXPECT_EQ(fault_of([] {}), "");
  EXPECT_THAT(fpgacm_control_init(&control, &board, &config), HasSubstr("already"));
}

TEST(CControlParts, AnswerTheirOwnMadsAndLeaveTheRest) {
  const auto c_mad = [](const auto& message) {
    return std::bit_cast<fpgacm_mad>(ref::datagram_with(message));
  };
  const fpgacm_identity own{.name = "adc", .guid = 0xf00d, .wrong_keys = 0x01020304};
  fpgacm_mad mad = c_mad(control_req(5));
  EXPECT_FALSE(fpgacm_answer_identity(&own, &mad));
  EXPECT_FALSE(fpgacm_refuse_wrong_key(5, &mad));
  ASSERT_TRUE(fpgacm_refuse_wrong_key(6, &mad));
  EXPECT_EQ(mad::decode_cm<mad::Rej>(std::to_array(mad.bytes)).private_data[3], 'K');
  mad = c_mad(ref::req_from(1));
  EXPECT_FALSE(fpgacm_refuse_wrong_key(6, &mad));

  mad = c_mad(kWhoAreYou);
  ASSERT_TRUE(fpgacm_answer_identity(&own, &mad));
  const auto rep = mad::decode_cm<mad::SidrRep>(std::to_array(mad.bytes));
  EXPECT_EQ(rep.qkey, QKey{0x01234567});
  EXPECT_THAT(Bytes{rep.private_data}.first(20), ElementsAre('F', 'I', 1, 0, 0, 0, 0, 0, 0, 0, 0, 0,
                                                             0, 0, 0xf0, 0x0d, 'a', 'd', 'c', 0));
  EXPECT_THAT(Bytes{rep.private_data}.last(4), ElementsAre(1, 2, 3, 4));

  const fpgacm_window window{.size = 0x100, .read_shift = 8, .word_shift = 2};
  std::array<std::uint8_t, FPGACM_WINDOW_RECORD_SIZE> record{};
  fpgacm_write_window_record(&window, 9, record.data());
  EXPECT_THAT(Bytes{record}.last(10), ElementsAre(1, 0, 0, 0, 0, 9, 8, 2, 0, 0));
}

}  // namespace
}  // namespace fpgacm
