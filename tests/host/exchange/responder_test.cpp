// The UDP exchange's datagram, and the device's side of it.
#include <gtest/gtest.h>

#include "fpga_ref/exchange/responder.hpp"
#include "text/parse.hpp"

namespace fpgacm::ref {
namespace {

using Event = ExchangeStep::Event;
using Message = mad::ExchangeMessage;
using Type = mad::ExchangeType;

Message open(std::uint64_t id, std::uint64_t replaces = 0, std::uint8_t host = 1) {
  return {.type = Type::kOpen,
          .transaction_id = id,
          .replaces = replaces,
          .service_id = kDefaultIpService,
          .gid = Gid::from_ipv4(0xc000'0200U + host),
          .qpn = Qpn{0x11},
          .mtu = Mtu::k1024,
          .receive_psn = Psn{0xabcdef},
          .pkey = kDefaultPKey,
          .responder_resources = 4,
          .initiator_depth = 2};
}

Message plain(Type type, std::uint64_t id) { return {.type = type, .transaction_id = id}; }

mad::Octets<Message::kSize> bytes_of(const Message& message) {
  mad::Octets<Message::kSize> bytes{};
  EXPECT_TRUE(mad::encode_at(message, bytes));
  return bytes;
}

Type sent(const ExchangeStep& step) { return step.send ? step.send->message.type : Type{}; }

// The example in docs/wire-formats.md.
TEST(ExchangeMessage, HasTheDocumentedBytes) {
  Message message = open(0x0123'4567'89ab'cdef, 0x1122'3344'5566'7788);
  message.lid = Lid{7};
  message.sl = 3;
  message.channel = 1;
  auto golden = *text::parse_hex_bytes(
      "46504758 01 01 0000 0123456789abcdef 1122334455667788 0000000001061d2f "
      "00000000000000000000ffffc0000201 00 000011 03 abcdef 0007 ffff 04 02 03 01");
  golden.resize(Message::kSize);
  const auto bytes = bytes_of(message);
  EXPECT_EQ(std::vector(bytes.begin(), bytes.end()), golden);
}

TEST(ExchangeMessage, EachSideSendsFromTheOthersPsnWithTheSmallerMtuAndDepths) {
  const Message device{
      .qpn = Qpn{0x100}, .mtu = Mtu::k512, .receive_psn = Psn{5}, .responder_resources = 1};
  const QpAttributes qp = mad::qp_attributes(Role::kActive, open(1), device, {});
  EXPECT_EQ(qp.sq_psn.value, 5U);
  EXPECT_EQ(qp.rq_psn.value, 0xabcdefU);
  EXPECT_EQ(qp.path.mtu, Mtu::k512);
  EXPECT_EQ(qp.max_rd_atomic, 1);
  EXPECT_EQ(qp.max_dest_rd_atomic, 0);
}

class Exchange : public testing::Test {
 protected:
  Exchange() { responder.serve(services); }

  ExchangeStep take(const Message& message) { return responder.handle({}, bytes_of(message)); }
  std::size_t establish(const Message& request) {
    const std::size_t slot = take(request).slot;
    EXPECT_EQ(sent(responder.accept(slot, {.qpn = Qpn{0x100}})), Type::kAccept);
    EXPECT_EQ(take(plain(Type::kReady, request.transaction_id)).event, Event::kEstablished);
    return slot;
  }

  std::array<ServiceId, 1> services{kDefaultIpService};
  std::array<ExchangeSlot, 2> slots;
  ExchangeResponder responder{slots};
};

TEST_F(Exchange, ARepeatGetsTheSameAnswerAndPutsOffSending) {
  const std::size_t slot = take(open(1)).slot;
  EXPECT_FALSE(take(open(1)).send);
  const auto first = bytes_of(responder.accept(slot, {.receive_psn = Psn{9}}).send->message);
  responder.tick(999);
  const ExchangeStep again = take(open(1));
  EXPECT_EQ(again.event, Event::kNone);
  EXPECT_EQ(bytes_of(again.send->message), first);
  responder.tick(999);
  EXPECT_FALSE(responder.poll_timer());
  responder.tick(1);
  EXPECT_EQ(responder.poll_timer()->event, Event::kEstablished);
}

TEST_F(Exchange, AReturningHostReplacesItsSessionAndLateCopiesDoNot) {
  const std::size_t slot = establish(open(1));
  const ExchangeStep in_use = take(open(2));
  ASSERT_EQ(sent(in_use), Type::kInUse);
  const ExchangeStep replaced = take(open(2, in_use.send->message.replaces));
  EXPECT_EQ(replaced.event, Event::kReplaced);
  EXPECT_EQ(replaced.slot, slot);
  EXPECT_EQ(take(open(3, 2)).event, Event::kReplaced);
  responder.accept(slot, {});
  for (const Message& late : {open(1), open(2), open(2, 1), plain(Type::kClose, 1),
                              plain(Type::kClose, 2), plain(Type::kReady, 2)}) {
    EXPECT_EQ(take(late).event, Event::kNone);
  }
  EXPECT_EQ(sent(take(open(3, 2))), Type::kAccept);
}

TEST_F(Exchange, AClosedSessionStaysClosed) {
  establish(open(1));
  EXPECT_EQ(take(plain(Type::kClose, 1)).event, Event::kClosed);
  establish(open(2));
  EXPECT_EQ(take(open(1)).send->message.reason, RejectReason::kStaleConnection);
  for (const std::uint64_t id : {1, 77}) {  // The second is from before a reboot.
    const ExchangeStep step = take(plain(Type::kClose, id));
    EXPECT_EQ(step.event, Event::kNone);
    EXPECT_EQ(sent(step), Type::kClosed);
  }
}

TEST_F(Exchange, OurCloseIsRepeatedAndThenGivenUp) {
  EXPECT_EQ(sent(responder.close(establish(open(1)))), Type::kClose);
  for (int i = 0; i < 7; ++i) {
    responder.tick(responder.ticks_until_due());
    EXPECT_EQ(sent(*responder.poll_timer()), Type::kClose);
  }
  responder.tick(responder.ticks_until_due());
  EXPECT_EQ(responder.poll_timer()->event, Event::kClosed);
  EXPECT_EQ(responder.ticks_until_due(), kNeverDue);
}

TEST_F(Exchange, RefusalsNameTheirCause) {
  const auto reason = [&](auto change) {
    Message request = open(9, 0, 9);
    change(request);
    return take(request).send->message.reason;
  };
  EXPECT_EQ(reason([](Message& m) { m.version = 2; }), RejectReason::kUnsupportedClassVersion);
  EXPECT_EQ(reason([](Message& m) { m.qp_type = QpType::kXrc; }),
            RejectReason::kInvalidTransportType);
  EXPECT_EQ(reason([](Message& m) { m.qpn = Qpn{1}; }), RejectReason::kUnsupportedRequest);
  EXPECT_EQ(reason([](Message& m) { m.mtu = Mtu{6}; }), RejectReason::kInvalidMtu);
  EXPECT_EQ(reason([](Message& m) { m.service_id = {}; }), RejectReason::kInvalidServiceId);
  establish(open(1, 0, 1));
  establish(open(2, 0, 2));
  EXPECT_EQ(reason([](Message&) {}), RejectReason::kNoQp);
}

TEST_F(Exchange, WhatIsNotAMessageGetsNoAnswer) {
  auto bytes = bytes_of(open(1));
  EXPECT_FALSE(responder.handle({}, Bytes{bytes}.first(127)).send);
  bytes[0] = 0;
  EXPECT_FALSE(responder.handle({}, bytes).send);
  EXPECT_FALSE(take(open(0)).send);
  EXPECT_EQ(responder.counters().dropped_malformed, 3U);
}

}  // namespace
}  // namespace fpgacm::ref
