// UC and XRC against the kernel's CM in both roles, and UC data into a real queue pair.
#include <fmt/format.h>

#include <array>
#include <cstring>

#include <fpgacm/host.hpp>

#include "linux/fixture.hpp"

namespace fpgacm::test {
namespace {

using testing::HasSubstr;

Launch peer(Guest& guest, const char* verb, const std::string& type, const std::string& address,
            const char* port = "7471") {
  return guest.command({FPGACM_TYPED_PEER, verb, type, address, port});
}

// The kernel's view of both QPNs must be ours.
void expect_agreement(const json& established, const std::string& type, const std::string& theirs) {
  EXPECT_EQ(established.at("qp_type"), type);
  const json& qp = established.at("local");
  EXPECT_THAT(theirs,
              HasSubstr(fmt::format("QP {} to QP {}", qp.at("dest_qp_num").get<std::string>(),
                                    qp.at("qp_num").get<std::string>())));
}

void expect_linux_accepts(Guest& server, const std::string& type, const std::string& address,
                          const Launch& connect) {
  SCOPED_TRACE(type + " to " + address);
  const auto linux_side = listening(peer(server, "listen", type, address));
  const Outcome ours = run(connect);
  ASSERT_TRUE(succeeded(ours));
  const json link = event_in(ours, "established");
  const Outcome theirs = linux_side->finish();
  expect_agreement(link, type, theirs.out);
  EXPECT_THAT(theirs.out, HasSubstr("RDMA_CM_EVENT_DISCONNECTED"));
  if (type == "xrc") {
    EXPECT_EQ(link.at("remote_srq"), "0xabcdef");
  }
}

std::string expect_linux_connects(Guest& client, const std::string& type,
                                  const std::string& address, Process& server) {
  SCOPED_TRACE(type + " to " + address);
  const Outcome theirs = run(peer(client, "connect", type, address));
  EXPECT_TRUE(succeeded(theirs));
  expect_agreement(next_event(server, "established"), type, theirs.out);
  next_event(server, "disconnected");
  return theirs.out;
}

// Soft-RoCE has UC queue pairs, and none for XRC.
Arguments with_type(Arguments words, const std::string& type) {
  words.insert(words.end(), {"--qp-type", type});
  if (type == "xrc") words.emplace_back("--no-qp");
  return words;
}

TEST_F(Linux, ConnectsWithUcAndXrcToTheDeviceAndToListen) {
  for (const char* command : {"device", "listen"}) {
    const auto server = listening({fpgacm({command, "--transport", "udp"})});
    for (const char* address : {kRigIpv4, kRigIpv6}) {
      expect_linux_connects(guest(), "uc", address, *server);
      EXPECT_THAT(expect_linux_connects(guest(), "xrc", address, *server),
                  HasSubstr("SRQ 0x000001"));
    }
  }
}

TEST_F(Linux, AcceptsUcAndXrcFromTheUdpBackEnd) {
  for (const char* type : {"uc", "xrc"}) {
    for (const std::string& to : {guest().ipv4(), guest().ipv6()}) {
      expect_linux_accepts(guest(), type, to,
                           {fpgacm({"connect", to, "--transport", "udp", "--qp-type", type})});
    }
  }
}

TEST_F(Linux, LooksUpTheDevicesSecondSrq) {
  const auto fpga = device({});
  EXPECT_THAT(run(peer(guest(), "lookup", "xrc", kRigIpv4, "7482")).out, HasSubstr("SRQ 0x000002"));
}

TEST_F(Linux, TakesUcDataFromOurEngine) {
  const auto linux_side = listening(peer(guest(), "listen", "uc", guest().ipv4()));
  auto host = Host::open({.backend = Backend::kUdp});
  ASSERT_TRUE(host) << to_string(host.error());
  auto link = host->connect(*parse_peer(guest().ipv4()), kDefaultIbPortService,
                            {.qp_type = QpType::kUc, .timeout = Milliseconds{20'000}});
  ASSERT_TRUE(link) << to_string(link.error());
  std::array<std::uint64_t, 2> buffer{};
  std::memcpy(buffer.data(), link->info().private_data.data(), sizeof buffer);

  QueuePair qp = link->queue_pair().value();
  const MutableBytes bytes = qp.allocate(3001)->bytes;
  for (std::size_t i = 0; i < bytes.size(); ++i) bytes[i] = static_cast<std::uint8_t>(i % 251);
  for (const Work::Op op : {Work::Op::kWrite, Work::Op::kSend}) {
    ASSERT_TRUE(qp.post({op, 0, bytes, buffer[0], static_cast<std::uint32_t>(buffer[1])}));
    ASSERT_TRUE(qp.wait());
  }
  EXPECT_TRUE(link->disconnect(Milliseconds{20'000}));
  EXPECT_THAT(linux_side->finish().out,
              HasSubstr("3001 right bytes by WRITE\n3001 right bytes by SEND"));
}

TEST_P(Adapter, ConnectsWithUcAndXrc) {
  for (const char* type : {"uc", "xrc"}) {
    for (const std::string& to : {other_guest().ipv4(), other_guest().ipv6()}) {
      expect_linux_accepts(other_guest(), type, to, in_guest(with_type({"connect", to}, type)));
    }
  }
}

TEST_P(Adapter, AcceptsUcAndXrc) {
  for (const char* type : {"uc", "xrc"}) {
    const auto server = listening(in_guest(with_type({"listen"}, type)));
    for (const std::string& to : {guest().ipv4(), guest().ipv6()}) {
      expect_linux_connects(other_guest(), type, to, *server);
    }
    EXPECT_TRUE(succeeded(server->stop()));
  }
}

TEST_P(Adapter, SaysThatSoftRoceHasNoXrc) {
  const Outcome outcome = run(in_guest({"connect", kRigIpv4, "--qp-type", "xrc"}));
  EXPECT_THAT(outcome.err, HasSubstr("has no XRC queue pairs"));
  EXPECT_THAT(outcome.err, HasSubstr("--no-qp"));
}

}  // namespace
}  // namespace fpgacm::test
