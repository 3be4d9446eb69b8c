// The built program against boards whose IP and UDP headers are too simple, on loopback.
#include <arpa/inet.h>
#include <gmock/gmock.h>
#include <poll.h>

#include <thread>

#include "mad/frame.hpp"
#include "port/icrc.hpp"
#include "port/udp/loopback.hpp"
#include "support/temp_folder.hpp"
#include "tools/check/minimal_device.hpp"

namespace fpgacm::test {
namespace {

using testing::AllOf;
using testing::ContainsRegex;
using testing::HasSubstr;
using testing::Not;

enum class Flaw : std::uint8_t { kNone, kAnswersToSourcePort, kAssumesIdZero, kBadIcrc };

class NaiveBoard {
 public:
  explicit NaiveBoard(Flaw flaw) : flaw_(flaw) {
    const sockaddr_in own = address_of(2, mad::kRoceV2Port);
    const int never_fragment = IP_PMTUDISC_DO;  // Then the kernel sends identification 0.
    setsockopt(socket_.get(), IPPROTO_IP, IP_MTU_DISCOVER, &never_fragment, sizeof never_fragment);
    EXPECT_EQ(bind(socket_.get(), reinterpret_cast<const sockaddr*>(&own), sizeof own), 0);
    device_.service = kDefaultIpService;
    thread_ = std::jthread{[this](const std::stop_token& stop) {
      for (pollfd watched{socket_.get(), POLLIN, 0}; !stop.stop_requested();) {
        if (poll(&watched, 1, 5) > 0) serve();
      }
    }};
  }

 private:
  static constexpr std::size_t kHeaders = 28;
  static constexpr mad::Link kLink = mad::Link::kRoceV2;

  static sockaddr_in address_of(std::uint32_t host, std::uint16_t port) {
    return {AF_INET, htons(port), {htonl(0x7f00'0000 + host)}, {}};
  }

  void serve() {
    mad::Octets<mad::kMaxFrameSize> bytes{};
    sockaddr_in from{};
    socklen_t from_size = sizeof from;
    const ssize_t size = recvfrom(socket_.get(), &bytes[kHeaders], bytes.size() - kHeaders, 0,
                                  reinterpret_cast<sockaddr*>(&from), &from_size);
    const std::uint16_t port = ntohs(from.sin_port);
    const MutableBytes whole = MutableBytes{bytes}.first(kHeaders + size);
    const Path path{.local_gid = Gid::from_ipv4(0x7f00'0001),
                    .remote_gid = Gid::from_ipv4(0x7f00'0002),
                    .hop_limit = 64};
    ASSERT_TRUE(mad::encode_link_headers({kLink, port}, path, whole));
    const auto frame = mad::decode_frame(kLink, whole);
    ASSERT_TRUE(frame && port::icrc_can_be_right(*frame));
    if (flaw_ == Flaw::kAssumesIdZero && !mad::icrc_is_right(kLink, *frame)) return;
    if (const auto datagram = mad::datagram_of(frame->packet)) device_.take(*datagram, Time{});
    for (const mad::Datagram& each : std::exchange(device_.outbox, {}))
      send(each, flaw_ == Flaw::kAnswersToSourcePort ? port : mad::kRoceV2Port);
  }

  void send(const mad::Datagram& datagram, std::uint16_t port) {
    mad::Octets<mad::kMaxFrameSize> bytes{};
    const std::size_t size = mad::encode_frame({kLink}, mad::packet_of(datagram), bytes)->size();
    if (flaw_ == Flaw::kBadIcrc) std::ranges::reverse(std::span{bytes}.subspan(size - 4, 4));
    const sockaddr_in to = address_of(1, port);
    sendto(socket_.get(), &bytes[kHeaders], size - kHeaders, 0,
           reinterpret_cast<const sockaddr*>(&to), sizeof to);
  }

  Flaw flaw_;
  os::Descriptor socket_{socket(AF_INET, SOCK_DGRAM | SOCK_CLOEXEC, 0)};
  MinimalDevice device_;
  std::jthread thread_;
};

class Naive : public OnLoopback {
 protected:
  Outcome against(Flaw flaw, Arguments words) {
    const NaiveBoard board{flaw};
    words.insert(words.begin() + 1, {"127.0.0.2", "--transport", "udp", "--bind", "127.0.0.1"});
    words.insert(words.begin(), FPGACM_PROGRAM);
    return run({words, {}, folder.path()});
  }

  std::string check(Flaw flaw) {
    return against(flaw, {"check", "--json", "--timeout", "1000", "--only", "connect", "--only",
                          "udp-source-port", "--only", "ip-identification"})
        .out;
  }

  static auto has(const std::string& name, const std::string& result) {
    return HasSubstr(R"("name":")" + name + R"(","result":")" + result + '"');
  }

  TempFolder folder;
};

TEST_F(Naive, EachFailsOnlyTheScenarioThatIsMeantForIt) {
  EXPECT_THAT(check(Flaw::kNone), AllOf(has("connect", "pass"), has("udp-source-port", "pass"),
                                        has("ip-identification", "pass")));
  EXPECT_THAT(check(Flaw::kAnswersToSourcePort),
              AllOf(has("connect", "pass"), has("udp-source-port", "fail"),
                    has("ip-identification", "pass")));
  EXPECT_THAT(check(Flaw::kAssumesIdZero),
              AllOf(has("connect", "pass"), has("udp-source-port", "pass"),
                    has("ip-identification", "fail")));
}

TEST_F(Naive, ScenariosCanBeSkipped) {
  const Outcome outcome =
      against(Flaw::kAssumesIdZero, {"check", "--json", "--only", "connect", "--only",
                                     "ip-identification", "--skip", "ip-identification"});
  EXPECT_EQ(outcome.status, 0) << outcome.err;
  EXPECT_THAT(outcome.out, AllOf(has("connect", "pass"), Not(HasSubstr("ip-identification"))));
}

TEST_F(Naive, AnswersThatWereDroppedAreCountedAndRecorded) {
  const std::string record = folder.file("a.pcap");
  const auto dropped = ContainsRegex(R"([0-9]+ packets? came and w[ersa]+ dropped \(bad_icrc\))");
  const Outcome outcome =
      against(Flaw::kBadIcrc, {"connect", "--timeout", "500", "--record", record});
  EXPECT_EQ(outcome.status, 1);
  EXPECT_THAT(outcome.err, dropped);
  EXPECT_THAT(run({{FPGACM_PROGRAM, "explain", record}}).out, HasSubstr("fault bad_icrc"));
  EXPECT_THAT(against(Flaw::kBadIcrc, {"check", "--timeout", "500"}).err, dropped);
}

TEST_F(Naive, ASilentPeerIsNotBlamedForDrops) {
  const Outcome outcome = run(connect({"--timeout", "300"}));
  EXPECT_EQ(outcome.status, 1);
  EXPECT_THAT(outcome.err, Not(HasSubstr("dropped")));
}

}  // namespace
}  // namespace fpgacm::test
