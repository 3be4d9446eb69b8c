// Which shared mappings Linux lets an adapter write into.
#include <utility>

#include "linux/fixture.hpp"

namespace fpgacm::test {
namespace {

class MappedRing : public Linux {
 protected:
  static Outcome receive_into(const std::string& name) {
    const auto fpga = device({"--send-pattern"});
    return guest().run({FPGACM_MAPPED_RING, kRigIpv4, name});
  }

  static void expect_whole(const Outcome& outcome) {
    EXPECT_TRUE(succeeded(outcome));
    EXPECT_EQ(outcome.out, "verified 1048576 bytes\n");
  }

  static std::pair<int, int> linux_version() {
    const std::string release = guest().release();
    return {std::stoi(release), std::stoi(release.substr(release.find('.') + 1))};
  }
};

TEST_F(MappedRing, WorksInAMemfd) { expect_whole(receive_into("memfd")); }

TEST_F(MappedRing, WorksInAFileOnTmpfs) { expect_whole(receive_into("/run/ring")); }

// Writeback cannot see an adapter's writes, so Linux no longer pins such pages for one.
TEST_F(MappedRing, InAFileOnExt4IsRefusedFromLinux65) {
  ASSERT_TRUE(succeeded(guest().run({"sh", "-ec", R"(
      if mountpoint -q /run/ext4; then exit; fi
      modprobe brd rd_nr=1 rd_size=8192
      modprobe -a crc32c_generic ext4
      mkfs.ext4 -q /dev/ram0
      mkdir /run/ext4
      mount -t ext4 /dev/ram0 /run/ext4)"})));
  const Outcome outcome = receive_into("/run/ext4/ring");
  if (linux_version() < std::pair{6, 5}) return expect_whole(outcome);
  EXPECT_EQ(outcome.status, 1);
  EXPECT_THAT(outcome.out,
              testing::AllOf(testing::HasSubstr("cannot register"), testing::HasSubstr("tmpfs")));
}

}  // namespace
}  // namespace fpgacm::test
