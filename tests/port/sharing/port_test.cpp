// Ports that share an address. Each has its own locks and descriptors, as if it were a process.
#include <gmock/gmock.h>
#include <netinet/udp.h>
#include <poll.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/un.h>
#include <sys/wait.h>

#include <atomic>
#include <cstring>
#include <deque>
#include <thread>

#include "mad/cm_messages.hpp"
#include "mad/frame.hpp"
#include "mad/sidr.hpp"
#include "port/routes.hpp"
#include "port/udp/rendezvous.hpp"
#include "port/udp/udp.hpp"
#include "support/must.hpp"
#include "support/network.hpp"
#include "support/printers.hpp"

namespace fpgacm::port {
namespace {

using test::must;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using Port = std::unique_ptr<Transport>;

constexpr std::uint32_t kStream = 0xf0'0100;
const Gid kHost = Gid::from_ipv4(0x7f00'0001);
const Gid kBoard = Gid::from_ipv4(0x7f00'0002);

Result<Port> share(std::optional<Gid> bind = kHost) {
  return open_udp({.bind = bind, .is_shared = true});
}

std::uint32_t qpn_of(const Port& port) { return port->port().ids.qpn_at(7).value; }
CommId id_of(const Port& port) { return CommId{qpn_of(port) << 8U}; }

// The tests tell packets apart by their PSN. All are as long as a MAD, so that they can merge.
mad::Packet data_for(std::uint32_t qpn, std::uint32_t psn) {
  static const mad::Octets<mad::Deth::kSize + sizeof(mad::Mad)> kPayload{};
  return {.path = {.local_gid = kBoard, .remote_gid = kHost, .hop_limit = 9},
          .bth = {.opcode = mad::opcode(mad::Service::kRc, mad::Operation::kSendMiddle),
                  .destination_qp = Qpn{qpn},
                  .psn = Psn{psn}},
          .payload = kPayload};
}

std::vector<std::uint32_t> psns_at(const Port& port, std::size_t expected) {
  std::vector<std::uint32_t> psns;
  pollfd watched{port->descriptor(), POLLIN, 0};
  while (port->has_backlog() || ::poll(&watched, 1, psns.size() < expected ? 5000 : 0) == 1) {
    const auto packet = port->receive();
    if (!packet) continue;
    EXPECT_EQ(packet->path.remote_gid, kBoard);
    psns.push_back(packet->bth.psn.value);
  }
  return psns;
}

class SharedPort : public testing::Test {
 protected:
  void SetUp() override { ENTER_OWN_NETWORK(); }

  template <class Message>
  mad::Packet mad_of(const Message& message, std::uint32_t psn) {
    mad::Datagram& datagram = mads_.emplace_back(mad::Datagram{.path = data_for(0, 0).path});
    EXPECT_TRUE(mad::encode_cm(message, 1, datagram.mad));
    mad::Packet packet = mad::packet_of(datagram);
    packet.bth.psn = Psn{psn};
    return packet;
  }

  // As one batch, which is what GRO makes of a flow.
  static void send(const std::vector<mad::Packet>& packets, Bytes trailer = {}) {
    std::vector<std::uint8_t> all;
    std::uint16_t identification = 0;
    for (const mad::Packet& packet : packets) {
      mad::Octets<mad::kMaxFrameSize> storage;
      const mad::Framing framing{.link = mad::Link::kRoceV2,
                                 .ipv4_identification = identification++};
      const Bytes datagram = mad::encode_frame(framing, packet, storage)->subspan(28);
      all.insert(all.end(), datagram.begin(), datagram.end());
    }
    all.insert(all.end(), trailer.begin(), trailer.end());
    const os::Descriptor socket{::socket(AF_INET, SOCK_DGRAM, 0)};
    const SocketAddress from = socket_address(AF_INET, kBoard, mad::kRoceV2Port);
    const SocketAddress to = socket_address(AF_INET, kHost, mad::kRoceV2Port);
    const int size = static_cast<int>(all.size() / packets.size());
    ASSERT_EQ(::bind(socket.get(), &from.any, sizeof from), 0);
    ASSERT_EQ(::setsockopt(socket.get(), IPPROTO_UDP, UDP_SEGMENT, &size, sizeof size), 0);
    ASSERT_GT(::sendto(socket.get(), all.data(), all.size(), 0, &to.any, sizeof to), 0);
  }

  static void send_each(const std::vector<mad::Packet>& packets) {
    for (const mad::Packet& packet : packets) send({packet});
  }

  std::deque<mad::Datagram> mads_;
};

TEST_F(SharedPort, EachGetsItsOwnAndTheListenerGetsTheRequests) {
  const Port first = must(share());
  const Port second = must(share());
  const Port listener = must(share());
  const Port stream = must(second->open_data_port(Qpn{kStream}));
  must(listener->claim_requests());
  const CommId theirs = id_of(second);  // A peer's IDs mean nothing, whatever they look like.
  send_each({data_for(qpn_of(first), 1), data_for(qpn_of(second), 2), data_for(kStream, 3),
             mad_of(mad::Rep{.local_comm_id = theirs, .remote_comm_id = id_of(first)}, 4),
             mad_of(mad::Dreq{.remote_comm_id = id_of(second)}, 5),
             mad_of(mad::SidrRep{.request_id = id_of(second)}, 6),
             mad_of(mad::Req{.local_comm_id = theirs}, 7),
             mad_of(mad::SidrReq{.request_id = theirs}, 8),
             mad_of(mad::Rej{.local_comm_id = theirs}, 9), data_for(0xff'fffe, 10)});
  EXPECT_THAT(psns_at(first, 3), ElementsAre(1, 4, 10));
  EXPECT_THAT(psns_at(second, 3), ElementsAre(2, 5, 6));
  EXPECT_THAT(psns_at(stream, 1), ElementsAre(3));
  EXPECT_THAT(psns_at(listener, 3), ElementsAre(7, 8, 9));
}

TEST_F(SharedPort, TheMostHaveRangesThatDoNotMeet) {
  std::vector<Port> ports;
  std::uint32_t next_qpn = 0;
  for (std::uint32_t i = 0; i < 32; ++i) {
    const PortInfo& info = ports.emplace_back(must(share()))->port();
    EXPECT_EQ(info.sharers, i);
    EXPECT_EQ(info.ids.first_qpn(), next_qpn);
    next_qpn += info.ids.qpn_count();
  }
  EXPECT_EQ(next_qpn, kFirstDataPortQpn.value);
  EXPECT_THAT(share().error().cause, HasSubstr("32 programs already share"));
  for (std::uint32_t i = 0; i < 32; ++i) {
    send({data_for(qpn_of(ports[i]), i)});
    EXPECT_THAT(psns_at(ports[i], 1), ElementsAre(i));
  }
  ports[5].reset();
  EXPECT_TRUE(share());
}

TEST_F(SharedPort, ABlockAndTheRequestsHaveOneOwnerAtATime) {
  Port first = must(share());
  const Port second = must(share());
  Port stream = must(first->open_data_port(Qpn{kStream}));
  must(first->claim_requests());
  EXPECT_THAT(second->open_data_port(Qpn{kStream}).error().cause, HasSubstr("already"));
  EXPECT_THAT(second->claim_requests().error().cause, HasSubstr("already listens"));
  stream.reset();
  first.reset();
  EXPECT_TRUE(second->open_data_port(Qpn{kStream}));
  EXPECT_TRUE(second->claim_requests());
}

TEST_F(SharedPort, SocketsKeepTheirPlacesWhenTheirMakersGo) {
  Port first = must(share());
  const Port second = must(share());
  std::vector<Port> streams;
  for (std::uint32_t i = 1; i < 10; ++i) {
    streams.push_back(must(first->open_data_port(Qpn{kStream + i * kQpnsPerDataPort})));
  }
  const Port third = must(share());
  streams.clear();
  first.reset();
  const Port fourth = must(share());
  send_each({data_for(qpn_of(second), 2), data_for(qpn_of(third), 3), data_for(qpn_of(fourth), 4)});
  EXPECT_THAT(psns_at(second, 1), ElementsAre(2));
  EXPECT_THAT(psns_at(third, 1), ElementsAre(3));
  EXPECT_THAT(psns_at(fourth, 1), ElementsAre(4));
}

TEST_F(SharedPort, WhatComesForOneThatHasGoneTroublesNobody) {
  const Port first = must(share());
  const std::uint32_t qpn = qpn_of(must(share()));
  send_each({data_for(qpn, 1), data_for(qpn_of(first), 2)});
  EXPECT_THAT(psns_at(first, 1), ElementsAre(2));
  EXPECT_THAT(psns_at(must(share()), 0), IsEmpty());
}

TEST_F(SharedPort, NoPacketGoesAstrayWhileOthersComeAndGo) {
  Port first = must(share());
  const Port recorder = must(share());
  const Port stream = must(recorder->open_data_port(Qpn{kStream}));
  std::atomic<int> rounds = 0;
  std::jthread others{[&] {
    for (first.reset(); rounds < 40; ++rounds) {
      std::vector<Port> ports(rounds / 4 + 1);
      for (Port& port : ports) port = must(share());
    }
  }};
  for (std::uint32_t psn = 0; psn == 0 || rounds < 40; ++psn) {
    send_each({data_for(kStream, psn), data_for(qpn_of(recorder), psn)});
    ASSERT_THAT(psns_at(stream, 1), ElementsAre(psn));
    ASSERT_THAT(psns_at(recorder, 1), ElementsAre(psn));
  }
}

TEST_F(SharedPort, AMergedBatchIsSortedOutAmongThem) {
  const Port recorder = must(share());
  const Port stream = must(recorder->open_data_port(Qpn{kStream}));
  const Port tool = must(share());
  const auto answer_for = [&](const Port& port, std::uint32_t psn) {
    return mad_of(mad::SidrRep{.request_id = id_of(port)}, psn);
  };
  send(
      {data_for(kStream, 1), data_for(qpn_of(tool), 2), answer_for(tool, 3), data_for(kStream, 4)});
  EXPECT_THAT(psns_at(stream, 2), ElementsAre(1, 4));
  EXPECT_THAT(psns_at(tool, 2), ElementsAre(2, 3));
  send({answer_for(tool, 5), answer_for(recorder, 6), data_for(kStream, 7)});
  EXPECT_THAT(psns_at(tool, 1), ElementsAre(5));
  EXPECT_THAT(psns_at(recorder, 1), ElementsAre(6));
  EXPECT_THAT(psns_at(stream, 1), ElementsAre(7));
}

TEST_F(SharedPort, OurOwnDeviceSendsAStreamSoThatItMergesWithNothingElse) {
  const Port device = must(open_udp({kBoard}));
  const os::Descriptor host{::socket(AF_INET, SOCK_DGRAM, 0)};
  const SocketAddress address = socket_address(AF_INET, kHost, mad::kRoceV2Port);
  const int on = 1;
  ASSERT_EQ(::bind(host.get(), &address.any, sizeof address), 0);
  ASSERT_EQ(::setsockopt(host.get(), IPPROTO_IP, IP_RECVTTL, &on, sizeof on), 0);
  const auto hop_limit_to = [&](std::uint32_t qpn) {
    mad::Packet packet = data_for(qpn, 0);
    packet.path.hop_limit = mad::kReplyHopLimit;
    must(device->send(packet));
    alignas(cmsghdr) std::array<std::uint8_t, CMSG_SPACE(sizeof(int))> control{};
    msghdr message{.msg_control = control.data(), .msg_controllen = control.size()};
    EXPECT_EQ(::recvmsg(host.get(), &message, 0), 0);
    int hops = 0;
    std::memcpy(&hops, &control[CMSG_LEN(0)], sizeof hops);
    return hops;
  };
  EXPECT_EQ(hop_limit_to(kStream), 254);
  EXPECT_EQ(hop_limit_to(0xd1'0007), 255);
}

TEST_F(SharedPort, ARelayedPacketNeedsTheKey) {
  const Port port = must(share());
  std::vector<std::uint8_t> trailer(7);
  trailer[4] = 0xb7;  // Source port 4791.
  trailer[5] = 0x12;
  trailer.insert(trailer.end(), kBoard.bytes.begin(), kBoard.bytes.end());
  const RelayKey key = must(Rendezvous::join(Rendezvous::list().at(0), 1)).table->relay_key();
  trailer.insert(trailer.end(), key.begin(), key.end());
  send({data_for(7, 1)}, trailer);
  trailer.back() ^= 1U;
  send({data_for(7, 2)}, trailer);
  send({data_for(7, 3)});
  EXPECT_THAT(psns_at(port, 2), ElementsAre(1, 3));
  EXPECT_EQ(port->drops().malformed, 1U);
}

TEST_F(SharedPort, OneThatIsBoundHearsOnlyItsAddress) {
  const Port everywhere = must(share(std::nullopt));
  const Port bound = must(share(kHost));
  mad::Packet elsewhere = data_for(qpn_of(bound), 1);
  elsewhere.path.remote_gid = Gid::from_ipv4(0x7f00'0003);
  must(everywhere->send(elsewhere));
  must(everywhere->send(data_for(qpn_of(bound), 2)));
  EXPECT_THAT(psns_at(bound, 1), ElementsAre(2));
  EXPECT_THAT(bound->route_to(kBoard).error().cause, HasSubstr("own socket"));
}

TEST_F(SharedPort, IsFreeWhenTheLastHasGoneEvenIfAChildLives) {
  Port first = must(share());
  Port second = must(share());
  std::array<pid_t, 2> children{};
  for (pid_t& child : children) {
    const bool lets_go = &child == children.data();
    child = ::fork();
    if (child == 0) {
      ::alarm(30);
      if (lets_go) second.reset();
      ::raise(SIGSTOP);
      ::_exit(0);
    }
    ASSERT_EQ(::waitpid(child, nullptr, WUNTRACED), child);
  }
  first.reset();
  EXPECT_EQ(must(share())->port().sharers, 1U);
  send({data_for(qpn_of(second), 1)});
  EXPECT_THAT(psns_at(second, 1), ElementsAre(1));
  EXPECT_FALSE(open_udp({kHost}));
  second.reset();
  EXPECT_TRUE(open_udp({kHost}));
  EXPECT_THAT(Rendezvous::list(), IsEmpty());
  for (const pid_t child : children) {
    ::kill(child, SIGKILL);
    ::waitpid(child, nullptr, 0);
  }
}

// Linux keeps a user for each thread, though its C library hides that.
template <class Work>
auto as_another_user(Work work) {
  struct Return {
    ~Return() {
      ::syscall(SYS_setresuid, -1, 0, -1);
      ::prctl(PR_SET_DUMPABLE, 1);
    }
  } const at_the_end;
  EXPECT_EQ(::syscall(SYS_setresuid, -1, 1234, -1), 0);
  return work();
}

os::Descriptor named_socket(const std::string& name, bool listens) {
  os::Descriptor socket{::socket(AF_UNIX, SOCK_SEQPACKET | SOCK_NONBLOCK, 0)};
  union {
    sockaddr_un local{.sun_family = AF_UNIX};
    sockaddr any;
  } address;
  const auto size = static_cast<socklen_t>(3 + name.copy(&address.local.sun_path[1], 100));
  EXPECT_TRUE(listens
                  ? ::bind(socket.get(), &address.any, size) == 0 && ::listen(socket.get(), 9) == 0
                  : ::connect(socket.get(), &address.any, size) == 0);
  return socket;
}

// Whether the other end closed without a word.
bool heard_nothing(const os::Descriptor& connection) {
  pollfd watched{connection.get(), POLLIN, 0};
  char byte = 0;
  return ::poll(&watched, 1, 30'000) == 1 && ::recv(connection.get(), &byte, 1, 0) == 0;
}

class AnotherUser : public SharedPort {
 protected:
  void SetUp() override {
    const bool has_users = ::syscall(SYS_setresuid, -1, 1234, -1) == 0;
    ::syscall(SYS_setresuid, -1, 0, -1);
    ::prctl(PR_SET_DUMPABLE, 1);
    SKIP_UNLESS(has_users && ::getuid() == 0, "to be another user needs root");
    SharedPort::SetUp();
  }
};

TEST_F(AnotherUser, IsGivenNothing) {
  const Port ours = must(share());
  const std::string name = Rendezvous::list().at(0).text;
  EXPECT_FALSE(heard_nothing(named_socket(name, false)));
  EXPECT_TRUE(heard_nothing(as_another_user([&] { return named_socket(name, false); })));
  EXPECT_THAT(as_another_user([] { return share(); }).error().cause, HasSubstr("another user"));
}

TEST_F(AnotherUser, WhoTakesOurNamesIsPassedBy) {
  std::string name;
  {
    const Port earlier = must(share());
    name = Rendezvous::list().at(0).text;
  }
  const std::string sorts_first = name.substr(0, name.rfind('/') + 1);
  const os::Descriptor same = as_another_user([&] { return named_socket(name, true); });
  const os::Descriptor ahead = as_another_user([&] { return named_socket(sorts_first, true); });
  const Port first = must(share());
  EXPECT_EQ(must(share())->port().sharers, 1U);
  EXPECT_TRUE(heard_nothing(os::Descriptor{::accept(ahead.get(), nullptr, nullptr)}));
}

}  // namespace
}  // namespace fpgacm::port
