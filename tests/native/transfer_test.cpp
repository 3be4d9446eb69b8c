// GUID in, RDMA WRITEs out: a file from a board on the switch into a guest's verbs, with no IPoIB.
#include "native/fixture.hpp"
#include "rig/files.hpp"

namespace fpgacm::test {
namespace {

// The last packet needs a pad byte.
constexpr std::size_t kStreamSize = 16 * kMebibyte + 3;

struct Receiver {
  std::string name;
  std::string backend;
  bool is_root;
};

// In the second guest, so that its path queries cross the switch too.
class Transfer : public Native, public testing::WithParamInterface<Receiver> {
 protected:
  static void expect_arrival(const Files& files) {
    std::filesystem::remove(files.copy);
    Guest& host = other_guest();
    host.set_kernel_cm(GetParam().backend == "kernel");
    Arguments words = fpgacm(files.receive(kBoardGuid));
    words.insert(words.end(), {"--transport", GetParam().backend});
    const Launch launch = GetParam().is_root ? host.command(words) : host.command_as_user(words);
    files.expect_whole(Process{launch}.finish(3 * kPatience));
  }
};

TEST_P(Transfer, ArrivesAndAgainAfterOpenSmGivesNewLids) {
  const Files files{rig().shared(), kStreamSize};
  const auto fpga = board({"--send", files.source});
  const int old_lid = rig().await_port(kBoardGuid);
  const int old_host_lid = rig().await_port(other_guest().guid());
  expect_arrival(files);

  rig().restart_opensm_with_new_lids();
  EXPECT_NE(rig().await_port(kBoardGuid), old_lid);
  EXPECT_NE(rig().await_port(other_guest().guid()), old_host_lid);
  expect_arrival(files);
}

TEST_P(Transfer, ArrivesWithOnePercentOfFramesDropped) {
  const Files files{rig().shared(), kStreamSize};
  const auto fpga = board({"--send", files.source});
  network_switch().lose(1);
  expect_arrival(files);
  // The file alone is 4097 frames.
  EXPECT_GT(network_switch().dropped(), 30);
}

INSTANTIATE_TEST_SUITE_P(Native, Transfer,
                         testing::Values(Receiver{"kernel", "kernel", true},
                                         Receiver{"kernel_as_user", "kernel", false},
                                         Receiver{"umad", "umad", true}),
                         [](const auto& test) { return test.param.name; });

}  // namespace
}  // namespace fpgacm::test
