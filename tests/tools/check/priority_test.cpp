// The scenario `priority-tag`, on an Ethernet link whose other end is a board in a thread.
#include <gmock/gmock.h>
#include <poll.h>
#include <sys/socket.h>
#include <sys/un.h>

#include <thread>

#include "fpga_ref/board.hpp"
#include "fpga_ref/link/ethernet/port.hpp"
#include "port/link/link.hpp"
#include "support/must.hpp"
#include "support/temp_folder.hpp"
#include "tools/check/runner.hpp"

namespace fpgacm::check {
namespace {

using test::must;

enum class Tags : std::uint8_t { kKept, kDropped, kNotAnswered };

constexpr Path kToBoardOnLink{.local_gid = Gid::from_ipv4(0xc000'0201),
                              .remote_gid = Gid::from_ipv4(0xc000'0207),
                              .hop_limit = 64};

void be_a_board(const std::stop_token& stop, int cable, Tags tags) {
  ref::EthernetPort port{{.mac = mad::Mac{0x0200'0000'0007}, .ip = kToBoardOnLink.remote_gid}};
  std::array<ref::Slot, 8> slots{};
  std::array<ref::Channel, 8> channels{};
  ref::Board board{port, {.ca_guid = Guid{7}, .services = {&kDefaultService, 1}}, slots, channels};
  mad::Octets<ref::kMaxEthernetFrame> out{};
  for (pollfd watched{.fd = cable, .events = POLLIN}; !stop.stop_requested();) {
    if (poll(&watched, 1, 20) != 1) continue;
    std::vector<std::uint8_t> in(ref::kMaxEthernetFrame);
    in.resize(std::max<ssize_t>(recv(cable, in.data(), in.size(), 0), 0));
    if (in.size() > 16 && in[12] == 0x81) {
      if (tags == Tags::kDropped) continue;
      if (tags == Tags::kNotAnswered) in.erase(in.begin() + 12, in.begin() + 16);
    }
    board.handle(in);
    while (board.device().poll_event()) continue;
    for (Bytes frame; !(frame = board.poll_frame(out)).empty();)
      send(cable, frame.data(), frame.size(), MSG_NOSIGNAL);
  }
}

std::vector<Grade> grades_of(Tags tags) {
  const test::TempFolder folder;
  const std::string path = folder.file("cable");
  const os::Descriptor listener{socket(AF_UNIX, SOCK_SEQPACKET, 0)};
  sockaddr_un address{.sun_family = AF_UNIX};
  path.copy(address.sun_path, sizeof address.sun_path - 1);
  EXPECT_EQ(bind(listener.get(), reinterpret_cast<sockaddr*>(&address), sizeof address), 0);
  EXPECT_EQ(listen(listener.get(), 1), 0);
  const auto link =
      must(port::open_ethernet_link({.place = path}, Guid{1}, kToBoardOnLink.local_gid, 0));
  const os::Descriptor cable{accept(listener.get(), nullptr, nullptr)};
  const std::jthread board{be_a_board, cable.get(), tags};

  std::vector<Grade> grades;
  const Target target{
      .path = kToBoardOnLink, .service = kDefaultService, .patience = std::chrono::seconds{1}};
  must(run(*link, target, must(choose_scenarios({"priority-tag", "connect"}, {}, Profile::kFull)),
           {1, [&](const Report& report) { grades.push_back(report.verdict.grade); }}));
  return grades;
}

TEST(PriorityTag, TellsABoardThatKeepsItFromThoseThatDoNot) {
  using testing::ElementsAre;
  EXPECT_THAT(grades_of(Tags::kKept), ElementsAre(Grade::kPass, Grade::kPass));
  EXPECT_THAT(grades_of(Tags::kNotAnswered), ElementsAre(Grade::kWarning, Grade::kPass));
  EXPECT_THAT(grades_of(Tags::kDropped), ElementsAre(Grade::kFail, Grade::kPass));
}

}  // namespace
}  // namespace fpgacm::check
