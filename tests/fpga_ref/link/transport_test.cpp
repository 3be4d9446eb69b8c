// The link transport, with this test as the switch.
#include <sys/socket.h>
#include <sys/un.h>

#include <fpgacm/host.hpp>

#include "fpga_ref/link/bench.hpp"
#include "port/link/link.hpp"
#include "support/must.hpp"
#include "support/temp_folder.hpp"

namespace fpgacm::test {
namespace {

using mad::LinkState;
using testing::HasSubstr;

class LinkTransport : public testing::Test {
 protected:
  void SetUp() override {
    sockaddr_un address{.sun_family = AF_UNIX};
    path.copy(address.sun_path, sizeof address.sun_path - 1);
    ASSERT_EQ(bind(listener.get(), reinterpret_cast<sockaddr*>(&address), sizeof address), 0);
    ASSERT_EQ(listen(listener.get(), 1), 0);
  }

  void take_cable() { cable = os::Descriptor{accept(listener.get(), nullptr, nullptr)}; }
  void put(const FrameBytes& frame) const {
    ASSERT_EQ(send(cable.get(), frame.data(), frame.size(), 0), std::ssize(frame));
  }
  void sweep() const {
    for (const LinkState state : {LinkState::kArmed, LinkState::kActive}) {
      put(Smp::set(port_set_to(state, kOwnLid)).frame());
    }
  }
  std::unique_ptr<port::Transport> active_link() {
    auto link = must(port::open_infiniband_link({.place = path}, kPortGuid));
    take_cable();
    sweep();
    must(port::await_active(*link, kNever));
    return link;
  }
  [[nodiscard]] HostOptions options() const {
    return {.link = {.cable = "unix:" + path, .guid = kPortGuid}};
  }

  TempFolder folder;
  std::string path = folder.file("switch");
  os::Descriptor listener{socket(AF_UNIX, SOCK_SEQPACKET, 0)};
  os::Descriptor cable;
};

TEST_F(LinkTransport, OpensAHostOnceItsPortIsActiveAndFollowsItsLid) {
  HostOptions wanted = options();
  wanted.record = folder.file("link.pcap");
  wanted.link.on_waiting = [&] {
    take_cable();
    sweep();
  };
  Host host = must(Host::open(wanted));
  EXPECT_EQ(host.port().backend, Backend::kLink);
  EXPECT_EQ(host.port().lid, kOwnLid);
  put(Smp::set(port_set_to(LinkState::kNoChange, Lid{21})).frame());
  EXPECT_FALSE(host.poll());
  EXPECT_EQ(host.port().lid, Lid{21});
}

TEST_F(LinkTransport, GivesUpOnASubnetWithNoManager) {
  HostOptions wanted = options();
  wanted.link.timeout = Milliseconds{1};
  const auto host = Host::open(wanted);
  ASSERT_FALSE(host);
  EXPECT_EQ(host.error().code, ErrorCode::kPortDown);
  EXPECT_THAT(host.error().cause, HasSubstr("no subnet manager"));
}

TEST_F(LinkTransport, TellsAPulledCableFromAnEmptyFrame) {
  const auto link = active_link();
  put({});
  EXPECT_FALSE(link->receive());
  EXPECT_TRUE(link->health());
  cable.reset();
  EXPECT_FALSE(link->receive());
  ASSERT_FALSE(link->health());
  EXPECT_THAT(link->health().error().cause, HasSubstr("was pulled"));
  EXPECT_FALSE(link->wait(kNever, {}));
}

TEST_F(LinkTransport, DropsWhatAFullCableCannotTake) {
  const auto link = active_link();
  const mad::Datagram datagram{.path = {.remote_lid = kPeerLid}};
  for (int sent = 0; sent < 100'000 && link->drops().queue_full < 1000; ++sent) {
    ASSERT_TRUE(link->send(mad::packet_of(datagram)));
  }
  EXPECT_EQ(link->drops().queue_full, 1000U);
}

TEST_F(LinkTransport, NamesWhatIsWrongWithItsOptions) {
  const auto cause = [&](const std::function<void(HostOptions&)>& edit) {
    HostOptions wanted = options();
    edit(wanted);
    const auto host = Host::open(wanted);
    return host ? "" : host.error().cause;
  };
  EXPECT_THAT(cause([](auto& o) { o.link.cable = "eth0"; }), HasSubstr("neither unix:PATH"));
  EXPECT_THAT(cause([](auto& o) { o.link.cable += std::string(99, 'x'); }), HasSubstr("1 to 107"));
  EXPECT_THAT(cause([](auto& o) { o.link.cable += "2"; }), HasSubstr("No such file"));
  EXPECT_THAT(cause([](auto& o) { o.link.cable = ""; }), HasSubstr("need a cable"));
  EXPECT_THAT(cause([](auto& o) { o.link.cable = "tap:absent0"; }), HasSubstr("IP address"));
  EXPECT_THAT(cause([](auto& o) { o.link.guid.reset(); }), HasSubstr("needs the port's GUID"));
  EXPECT_THAT(cause([](auto& o) { o.link.guid = Guid{}; }), HasSubstr("GUID is 0"));
  EXPECT_THAT(cause([](auto& o) { o.link.vlan = 5; }), HasSubstr("no IP address or VLAN"));
  EXPECT_THAT(cause([](auto& o) { o.backend = Backend::kUdp; }), HasSubstr("takes no cable"));
}

}  // namespace
}  // namespace fpgacm::test
