// The host's side of each exchange: on loopback, with addresses that no other test has.
#include <gmock/gmock.h>

#include <fpgacm/embedded.hpp>

#include "host/api/access.hpp"
#include "host/backend/exchange/pingpong_line.hpp"
#include "host/backend/exchange/socket.hpp"
#include "host/core.hpp"
#include "os/sleep.hpp"
#include "port/transport.hpp"
#include "support/must.hpp"
#include "support/printers.hpp"

namespace fpgacm::host {
namespace {

using namespace std::chrono_literals;
using namespace std::string_literals;
using Kind = Event::Kind;
using testing::HasSubstr;

Gid address(std::uint32_t last) {
  return Gid::from_ipv4(0x7f40'0000U | (static_cast<std::uint32_t>(getpid()) & 0xfffffU) << 2U |
                        last);
}

Host open(Exchange kind, std::uint32_t last) {
  return test::must(
      Host::open({.backend = Backend::kUdp, .bind = address(last), .exchange = {kind}}));
}

// The next event of `host`, while `other` is served too.
Event next(Host& host, Host& other) {
  for (int turn = 0; turn < 10'000; ++turn) {
    Access::core(other)->service();
    if (auto event = host.wait(1ms)) return *event;
  }
  throw std::runtime_error("no event");
}

struct Pair {
  Connection active;
  Connection passive;
};

Pair connect(Host& client, Host& server) {
  auto active = client.start_connect(address(1));
  const Event request = next(server, client);
  auto passive = server.start_accept(request.connection);
  EXPECT_EQ(next(client, server).kind, Kind::kEstablished);
  EXPECT_EQ(next(server, client).kind, Kind::kEstablished);
  EXPECT_EQ(active->info().qp.sq_psn, passive->info().qp.rq_psn);
  EXPECT_EQ(active->info().qp.rq_psn, passive->info().qp.sq_psn);
  return {std::move(*active), std::move(*passive)};
}

TEST(UdpExchange, OneHostHasSeveralSessionsAndEitherSideCloses) {
  Host server = open(Exchange::kUdp, 1);
  Host client = open(Exchange::kUdp, 2);
  ASSERT_TRUE(server.listen(kDefaultService));
  Pair first = connect(client, server);
  Pair second = connect(client, server);
  EXPECT_EQ(first.passive.state(), Connection::State::kEstablished);
  first.active.start_disconnect();
  EXPECT_EQ(next(server, client).connection, first.passive.id());
  EXPECT_FALSE(next(client, server).error);
  second.passive.start_disconnect();
  EXPECT_EQ(next(client, server).connection, second.active.id());
  EXPECT_FALSE(next(server, client).error);
}

TEST(UdpExchange, AReturningHostReplacesItsSession) {
  Host server = open(Exchange::kUdp, 1);
  Host client = open(Exchange::kUdp, 2);
  ASSERT_TRUE(server.listen(kDefaultService));
  const mad::ExchangeMessage former{.type = mad::ExchangeType::kOpen,
                                    .transaction_id = 1,
                                    .service_id = kDefaultService,
                                    .gid = address(2),
                                    .qpn = Qpn{9},
                                    .mtu = Mtu::k1024,
                                    .pkey = kDefaultPKey};
  ASSERT_EQ(ExchangeSocket::open(SOCK_DGRAM, address(2), 0)
                ->send({{address(1), mad::kExchangePort}, former}),
            0);
  const auto old = server.start_accept(next(server, client).connection);
  const auto active = client.start_connect(address(1));
  Event ended = next(server, client);
  if (ended.kind == Kind::kEstablished) ended = next(server, client);
  EXPECT_EQ(ended.connection, old->id());
  EXPECT_THAT(ended.error->cause, HasSubstr("new session"));
  EXPECT_EQ(next(server, client).kind, Kind::kRequest);
}

TEST(UdpExchange, ASecondAnswerThatDiffersMeansAReboot) {
  Host client = open(Exchange::kUdp, 2);
  const auto device = ExchangeSocket::open(SOCK_DGRAM, address(1), mad::kExchangePort);
  const auto active = client.start_connect(address(1));
  os::wait_readable(std::array{device->get()}, os::steady_now() + 10s);
  mad::Octets<128> room{};
  ref::ExchangeDatagram answer;
  answer.message = *mad::find_exchange_message(*device->receive(room, answer.peer));
  answer.message.type = mad::ExchangeType::kAccept;
  for (int copy = 0; copy < 2; ++copy) ASSERT_EQ(device->send(answer), 0);
  EXPECT_EQ(client.wait(10s)->kind, Kind::kEstablished);
  EXPECT_EQ(active->state(), Connection::State::kEstablished);
  answer.message.receive_psn.value ^= 1U;
  ASSERT_EQ(device->send(answer), 0);
  EXPECT_TRUE(client.wait(10s)->error);
}

TEST(UdpExchange, RefusalAndSilenceAreErrors) {
  Host server = open(Exchange::kUdp, 1);
  Host client = open(Exchange::kUdp, 2);
  EXPECT_EQ(client.connect(address(1), kDefaultService, {.timeout = 5ms}).error().code,
            ErrorCode::kTimedOut);
  EXPECT_THAT(client.connect(Guid{5}).error().cause, HasSubstr("cannot find a GUID"));
  ASSERT_TRUE(server.listen(kDefaultService));
  const auto active = client.start_connect(address(1));
  ASSERT_TRUE(server.reject(next(server, client).connection, std::array<std::uint8_t, 1>{42}));
  EXPECT_EQ(next(client, server).error->rejection->private_data.at(0), 42);
}

TEST(PingpongLine, IsExactText) {
  const std::string text = "0003:000011:abcdef:00000000000000000000ffffc0000201\0"s;
  EXPECT_EQ(encode({Lid{3}, Qpn{0x11}, Psn{0xabcdef}, Gid::from_ipv4(0xc000'0201)}), text);
  EXPECT_EQ(encode(*decode_pingpong_line(text)), text);
  for (std::size_t i = 0; i + 1 < text.size(); ++i) {
    EXPECT_FALSE(decode_pingpong_line(std::string{text}.replace(i, 1, "-"))) << i;
  }
}

TEST(PingpongExchange, ASilentClientHoldsNobodyUp) {
  Host server = open(Exchange::kPingpong, 1);
  Host client = open(Exchange::kPingpong, 2);
  EXPECT_THAT(client.connect(address(1)).error().cause, HasSubstr("nothing listens"));
  ASSERT_TRUE(server.listen(kDefaultService));
  const auto silent = ExchangeSocket::open(SOCK_STREAM, address(2), 0);
  ASSERT_EQ(silent->start_connect({address(1), 18515}), 0);
  EXPECT_EQ(connect(client, server).active.info().qp.path.mtu, Mtu::k1024);
}

TEST(EmbeddedExchange, OnlyManualIsCarried) {
  EmbeddedFabric fabric;
  auto udp = fabric.add_host(Guid{1}, {.exchange = {Exchange::kUdp}});
  EXPECT_EQ(udp->listen(kDefaultService).error().code, ErrorCode::kUnsupported);
  auto manual = fabric.add_host(Guid{2}, {.exchange = {Exchange::kManual}});
  EXPECT_EQ(manual->connect(Guid{1}).error().code, ErrorCode::kInvalidArgument);
  const auto link =
      manual->connect(Guid{1}, {}, {.qp = {.psn = Psn{1}}, .manual = ManualPeer{Qpn{9}, Psn{2}}});
  ASSERT_TRUE(link);
  EXPECT_EQ(link->info().qp.rq_psn, Psn{1});
  EXPECT_EQ(link->info().qp.sq_psn, Psn{2});
  EXPECT_EQ(link->info().qp.path.remote_lid, udp->port().lid);
}

}  // namespace
}  // namespace fpgacm::host
