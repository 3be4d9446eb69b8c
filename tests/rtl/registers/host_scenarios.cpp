// Who gets the registers' slot, and what the board tells of itself.
#include "fpga_ref/control/identity.hpp"
#include "fpga_ref/control/records.hpp"
#include "mad/qp_rules.hpp"
#include "mad/syndrome.hpp"
#include "rtl/registers/scenarios.hpp"
#include "text/format.hpp"

namespace fpgacm::board {
namespace {

constexpr std::uint64_t kSecond = 244'141;

void expect_alive(Rig& rig, Call& call) {
  EXPECT_EQ(rig.ask(call, Rig::read(call, 0, 8)).payload.size(), 8U);
  EXPECT_FALSE(call.got_dreq);
}

RejectReason reason_for(Rig& rig, Call& call) {
  EXPECT_FALSE(rig.knock(call));
  return call.rej.value().reason;
}

Call& stream_call(Rig& rig) {
  Call& call = rig.new_call();
  call.req.service_id = kDefaultService;
  return call;
}

void offer_a_ring(Call& call) {
  call.req.private_data = {};
  const mad::BufferRecord ring{
      .stream_version = mad::kStreamVersion, .slot_shift = 12, .length = 1U << 20U};
  ASSERT_TRUE(mad::encode_at(ring, call.req.private_data));
}

}  // namespace

void describes_its_window(Rig& rig) {
  const Call& call = rig.connect();
  const Bytes data = call.rep->private_data;
  EXPECT_EQ(
      text::hex(text::without_trailing_zeros(data)),
      fmt::format("0000465201000000{:016x}{:016x}{:08x}0a02", 0, kWindow, call.window().rkey));
}

void refuses_a_wrong_key(Rig& rig) {
  Call& owner = rig.connect();
  std::uint32_t refused = 0;
  for (const std::uint64_t key :
       {kKey ^ 1U, kKey ^ (std::uint64_t{1} << 63U), std::uint64_t{0}, kKey}) {
    Call& stranger = rig.new_call(Mtu::k1024, key);
    // With the right key, this QPN would show the owner's connection to be stale.
    stranger.req.local_qpn = owner.req.local_qpn;
    if (key == kKey)
      stranger.req.private_data[3] = stranger.req.private_data[39] = 0;  // The magic.
    EXPECT_EQ(reason_for(rig, stranger), RejectReason::kConsumer);
    mad::Datagram request;
    mad::Mad seen{};
    ASSERT_TRUE(mad::encode_cm(stranger.req, 0, request.mad));
    ASSERT_TRUE(mad::encode_cm(stranger.rej.value(), 0, seen));
    EXPECT_EQ(seen, ref::key_refusal_of(request).mad);
    EXPECT_EQ(rig.identify().wrong_keys, ++refused);
  }
  expect_alive(rig, owner);
  EXPECT_EQ(owner.reps, 1U) << "it was probed";
}

void keeps_each_slot_for_its_kind(Rig& rig) {
  // A second host of either kind is refused, though the other kind's slot is free.
  Call& first_stream = stream_call(rig);
  ASSERT_TRUE(rig.knock(first_stream));
  EXPECT_EQ(reason_for(rig, stream_call(rig)), RejectReason::kNoQp);
  rig.hang_up(first_stream);
  Call& owner = rig.connect();
  EXPECT_EQ(reason_for(rig, rig.new_call()), RejectReason::kNoQp);
  Call& unreliable = rig.new_call();
  mad::set_qp_type(unreliable.req, QpType::kUc);
  EXPECT_EQ(reason_for(rig, unreliable), RejectReason::kInvalidTransportType);

  // The same GUID and QPN would make the owner's connection stale, were it of the same kind.
  Call& stream = stream_call(rig);
  stream.req.local_qpn = owner.req.local_qpn;
  ASSERT_TRUE(rig.knock(stream));
  EXPECT_EQ(stream.rep->responder_resources, 0);
  expect_alive(rig, owner);

  // The owner dies. While a newcomer waits for its slot, the stream's slot is nobody's business.
  owner.lives = false;
  Call& newcomer = rig.new_call();
  rig.send_cm(newcomer.req);
  Call& rival = stream_call(rig);
  rig.send_cm(rival.req);
  rig.run(8000);
  EXPECT_FALSE(rival.rej) << "it must get its turn to have the stream's host probed";
  EXPECT_EQ(stream.reps, 1U);
  rig.hang_up(stream);
  EXPECT_TRUE(rig.knock(rival));
  rig.wait(2 * kSecond);
  EXPECT_TRUE(owner.got_dreq);
  ASSERT_TRUE(newcomer.rep);
  expect_alive(rig, newcomer);
  EXPECT_FALSE(rival.got_dreq);

  const mad::Identity identity = rig.identify();
  EXPECT_EQ(identity.connections, 3U);
  EXPECT_EQ(identity.refusals, 1U);
}

void hangs_up_a_while_after_a_failure(Rig& rig) {
  // With no RTU: its first request stands for that.
  Call& call = rig.new_call();
  call.lives = false;
  ASSERT_TRUE(rig.knock(call));
  expect_alive(rig, call);
  rig.wait(6 * kSecond);
  EXPECT_EQ(call.reps, 1U);
  const Held outside = Rig::read(call, kWindow, 4);
  rig.ask(call, outside);
  EXPECT_EQ(rig.identify().controls, 0);
  rig.wait(2 * kSecond);
  EXPECT_EQ(rig.ask(call, outside).packet.aeth.syndrome, mad::syndrome::kAccess);
  EXPECT_FALSE(call.got_dreq);
  rig.wait(4 * kSecond);
  EXPECT_TRUE(call.got_dreq);
}

void tells_who_it_is(Rig& rig) {
  namespace can = mad::capability;
  mad::Identity expected{
      .capabilities = can::kRegisters | can::kNeedsKey | can::kStream | can::kRc | can::kUc,
      .guid = Guid{7},
      .name = {'a', 'd', 'c', ' ', '1'},
      .design_version = 0x10203,
      .window_size = kWindow};
  const auto expect_it = [&](ServiceId service) {
    rig.identify(service);
    mad::Datagram request;
    mad::Mad seen{};
    ASSERT_TRUE(
        mad::encode_cm(mad::SidrReq{.request_id = rig.sidr_rep->request_id, .service_id = service},
                       0, request.mad));
    ASSERT_TRUE(mad::encode_cm(*rig.sidr_rep, 0, seen));
    EXPECT_EQ(seen, ref::answer_identity(request, expected).mad);
  };
  expect_it(kControlService);

  rig.sidr_rep.reset();
  rig.send_cm(mad::SidrReq{.request_id = CommId{1}, .service_id = kControlIpService});
  rig.run(4000);
  EXPECT_FALSE(rig.sidr_rep);

  rig.connect();
  expected.controls = 1;
  // Past a byte, and past the wrap of `now`.
  for (expected.bad_packets = 0; expected.bad_packets < 300; ++expected.bad_packets)
    rig.send_slowly({.bth = {.opcode = 0x04, .destination_qp = Qpn{0x102}}});
  rig.settle();
  for (expected.uptime = 0; expected.uptime < 300; expected.uptime += 100) {
    rig.host.cycles += 100 * kSecond;
    rig.run(1000);
  }
  expect_it(kIdentityIpService);
}

// No ACK ever comes. The host allows eight tries, of 8 us each or with no end.
void waits_longer_for_an_ack_than_a_chunk_takes(Rig& rig) {
  for (const std::uint8_t timeout : Buffer{1, 0}) {
    Call& call = stream_call(rig);
    call.req.primary.local_ack_timeout = timeout;
    call.req.retry_count = 7;
    offer_a_ring(call);
    ASSERT_TRUE(rig.knock(call));
    rig.host.source.frames.push_back({Buffer(64)});
    rig.run_until([&] { return !call.answers.empty(); });
    rig.run(2000);
    EXPECT_FALSE(call.got_dreq);
    rig.run(10'000);
    EXPECT_EQ(call.got_dreq, timeout != 0);
  }
  const mad::Identity identity = rig.identify();
  EXPECT_EQ(identity.last_close, static_cast<std::uint8_t>(ref::Cause::kPeerSilent));
  EXPECT_GE(identity.timeouts, 8U);
  EXPECT_EQ(identity.naks, 0U);
}

void serves_beside_a_stream(Rig& rig) {
  Host& host = rig.host;
  const Buffer data = host.dice.bytes(400'001);
  ASSERT_TRUE(host.connect());
  host.not_ready = 20;
  host.source.frames.push_back({data});
  Call& call = rig.connect();
  rig.slave.waits = 80;
  for (int turn = 0; turn < 3; ++turn) {
    EXPECT_EQ(
        rig.ask(call, Rig::write(call, 0, host.dice.bytes(1024)).front()).packet.aeth.syndrome,
        mad::syndrome::kAck);
    EXPECT_EQ(rig.ask(call, Rig::read(call, 0, 1024)).payload.size(), 1024U);
    const mad::Identity busy = rig.identify();
    EXPECT_EQ(busy.streams, 1);
    EXPECT_EQ(busy.stream_gid, Gid::from_ipv4(0xc000'0201));
  }
  EXPECT_GT(host.received.size(), data.size() / 8) << "it waited for the slave";
  rig.hang_up(call);
  const std::uint32_t stalls = rig.identify().stalls;
  host.gives_credit = false;
  rig.run_until([&] { return host.is_full(); });
  rig.run(4000);
  EXPECT_GT(rig.identify().stalls, stalls);
  host.gives_credit = true;
  host.give_back(host.held_chunks());
  rig.run_until([&] { return host.has_ended; }, 300'000);
  EXPECT_TRUE(host.received == data);
  EXPECT_EQ(rig.strangers_reps, 1U) << "the stream's host was probed";
  host.disconnect();

  const mad::Identity after = rig.identify();
  EXPECT_EQ(after.streams, 0);
  EXPECT_EQ(after.stream_gid, Gid{});
  EXPECT_EQ(after.last_close, static_cast<std::uint8_t>(ref::Cause::kPeerDisconnected));
  EXPECT_EQ(after.sent_bytes, data.size());
  EXPECT_GT(after.naks, 0U);
}

void tells_a_refusal_from_a_silence(Rig& rig) {
  Host& host = rig.host;
  const auto cause_of_close = [&] {
    rig.run_until([&] { return host.last<mad::Dreq>().has_value(); });
    return static_cast<ref::Cause>(rig.identify().last_close);
  };
  Call& call = stream_call(rig);
  offer_a_ring(call);
  ASSERT_TRUE(rig.knock(call));
  host.source.frames.push_back({Buffer(64)});
  rig.run_until([&] { return !call.answers.empty(); });
  host.send(
      {.bth = {.opcode = 0x11, .destination_qp = call.rep->local_qpn, .psn = call.req.starting_psn},
       .aeth = {mad::syndrome::kAccess, 0}});
  EXPECT_EQ(cause_of_close(), ref::Cause::kDisconnected);

  ASSERT_TRUE(host.connect({.type = QpType::kUc}));
  rig.run(2000);
  rig.wait(6 * kSecond);
  EXPECT_EQ(cause_of_close(), ref::Cause::kPeerSilent);
}

void counts_no_cnp_as_bad(Rig& rig) {
  ASSERT_TRUE(rig.host.connect());
  const Buffer reserved(16);
  // The second is for no queue pair.
  for (const Qpn qpn : {rig.host.last<mad::Rep>()->local_qpn, Qpn{0x102}}) {
    rig.send_slowly({.bth = {.opcode = mad::opcode(mad::Service::kCongestion, mad::Operation{1}),
                             .destination_qp = qpn},
                     .payload = reserved});
  }
  rig.settle();
  EXPECT_EQ(rig.identify().bad_packets, 1U);
  EXPECT_EQ(rig.host["dropped_not_ours"], 1U);
}

// The source raises s_tlast with each of its packets, and their last beats are short.
void has_no_end_on_uc_by_default(Rig& rig) {
  Host& host = rig.host;
  ASSERT_TRUE(host.connect({.type = QpType::kUc}));
  const Buffer packet = host.dice.bytes(1000);
  host.source.frames = {{packet}, {Buffer(999, 0xff)}, {packet}};
  rig.run(4000);
  ASSERT_EQ(host.received.size(), 3000U);
  EXPECT_EQ(host.received[1999], 0xff) << "the lane that s_tkeep leaves out";
  EXPECT_TRUE(std::ranges::equal(Bytes{host.received}.last(1000), packet));
  EXPECT_FALSE(host.has_ended);
}

}  // namespace fpgacm::board
