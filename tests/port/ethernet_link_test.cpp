// The link transport on Ethernet, towards a peer whose MAC it must ask for.
#include <gmock/gmock.h>
#include <sys/socket.h>
#include <sys/un.h>

#include <numeric>

#include "fpga_ref/link/ethernet/port.hpp"
#include "port/link/link.hpp"
#include "support/must.hpp"
#include "support/temp_folder.hpp"

namespace fpgacm::port {
namespace {

class UnknownNeighbour : public testing::Test {
 protected:
  static constexpr std::uint32_t kOurs = 0xc000'0201;
  static constexpr std::uint32_t kPeers = 0xc000'0207;

  void SetUp() override {
    const std::string path = folder.file("cable");
    const os::Descriptor listener{socket(AF_UNIX, SOCK_SEQPACKET, 0)};
    sockaddr_un address{.sun_family = AF_UNIX};
    path.copy(address.sun_path, sizeof address.sun_path - 1);
    ASSERT_EQ(bind(listener.get(), reinterpret_cast<sockaddr*>(&address), sizeof address), 0);
    ASSERT_EQ(listen(listener.get(), 1), 0);
    link = test::must(open_ethernet_link({.place = path}, Guid{1}, Gid::from_ipv4(kOurs), 0));
    cable = os::Descriptor{accept(listener.get(), nullptr, nullptr)};
  }

  void send_uc(std::uint8_t number, std::uint32_t to = kPeers) const {
    ASSERT_TRUE(
        link->send({.path = {.local_gid = Gid::from_ipv4(kOurs),
                             .remote_gid = Gid::from_ipv4(to),
                             .hop_limit = 9},
                    .bth = {.opcode = mad::opcode(mad::Service::kUc, mad::Operation::kSendOnly)},
                    .payload = {&number, 1}}));
  }

  Bytes next_frame() {
    return Bytes{in}.first(
        std::max<ssize_t>(recv(cable.get(), in.data(), in.size(), MSG_DONTWAIT), 0));
  }

  void serve_peer() {
    for (Bytes frame; !(frame = next_frame()).empty();) {
      if (const auto packet = peer.read(frame)) arrived.push_back(packet->payload[0]);
      if (const Bytes answer = peer.poll_frame(out); !answer.empty())
        send(cable.get(), answer.data(), answer.size(), 0);
    }
  }

  void serve_link() const {
    link->wait(kNever, {});
    EXPECT_FALSE(link->receive());
  }

  test::TempFolder folder;
  std::unique_ptr<Transport> link;
  os::Descriptor cable;
  ref::EthernetPort peer{{.mac = mad::Mac{0x0200'0000'0007}, .ip = Gid::from_ipv4(kPeers)}};
  mad::Octets<ref::kMaxEthernetFrame> in{};
  mad::Octets<ref::kMaxEthernetFrame> out{};
  std::vector<std::uint8_t> arrived;
};

TEST_F(UnknownNeighbour, GetsTheFirstPacketsInOrderOnceItAnswers) {
  for (std::uint8_t number = 0; number < 70; ++number) send_uc(number);
  serve_peer();
  serve_link();
  send_uc(64);
  serve_peer();
  std::vector<std::uint8_t> all(65);
  std::iota(all.begin(), all.end(), std::uint8_t{0});
  EXPECT_EQ(arrived, all);
  EXPECT_EQ(link->drops().undeliverable, 6U);
}

TEST_F(UnknownNeighbour, IsAskedAgainIfTheQuestionIsLost) {
  send_uc(1);
  ASSERT_FALSE(next_frame().empty());
  while (arrived.empty() && link->drops().undeliverable == 0) {
    serve_link();
    serve_peer();
  }
  EXPECT_THAT(arrived, testing::ElementsAre(1));
}

TEST_F(UnknownNeighbour, ThatNeverAnswersHasEachPacketCountedOnce) {
  for (std::uint32_t i = 1; i <= 5; ++i) send_uc(1, kPeers + i);
  EXPECT_EQ(link->drops().undeliverable, 2U);
  while (link->drops().undeliverable < 5) serve_link();
  EXPECT_FALSE(link->receive());
  EXPECT_EQ(link->drops().undeliverable, 5U);
}

}  // namespace
}  // namespace fpgacm::port
