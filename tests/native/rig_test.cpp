// The rig itself, proved by stock tools alone: a fault in the other tests is then fpgacm's.
#include "native/fixture.hpp"

namespace fpgacm::test {
namespace {

// Its first line comes just before it listens, and a client takes far longer to start.
std::unique_ptr<Process> ucmatose_server(const Guest& host) {
  auto server = std::make_unique<Process>(
      host.command({"stdbuf", "-oL", "ucmatose", "-f", "gid", "-P", "ib", "-b", host.gid()}));
  EXPECT_TRUE(server->wait_for_line("starting server"));
  return server;
}

TEST_F(Native, RigCarriesStockUcmatoseThoughItDropsTheFirstReq) {
  const auto server = ucmatose_server(other_guest());
  network_switch().lose_reqs(1);
  EXPECT_TRUE(succeeded(run(guest().command_as_user(
      {"ucmatose", "-f", "gid", "-P", "ib", "-b", guest().gid(), "-s", other_guest().gid()}))));
  EXPECT_TRUE(succeeded(server->finish()));
  EXPECT_EQ(network_switch().dropped(), 1);
}

TEST_F(Native, RigsOrdinaryUserCannotOpenUmad) {
  const Arguments open_umad{"sh", "-c", ": <>/dev/infiniband/umad0"};
  EXPECT_TRUE(succeeded(guest().run(open_umad)));
  EXPECT_THAT(run(guest().command_as_user(open_umad)).err, testing::HasSubstr("Permission denied"));
}

TEST_F(Native, RigCarriesIpoibAfterOpenSmGivesNewLids) {
  const int old_lid = rig().await_port(other_guest().guid());
  rig().restart_opensm_with_new_lids();
  EXPECT_NE(rig().await_port(other_guest().guid()), old_lid);
  guest().set_ipoib(true);
  other_guest().set_ipoib(true);
  EXPECT_TRUE(
      succeeded(guest().run({"busybox", "ping", "-c", "1", other_guest().ipoib_address()})));
}

}  // namespace
}  // namespace fpgacm::test
