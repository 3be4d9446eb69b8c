// Files from the reference device into a real verbs queue pair.
#include "linux/fixture.hpp"
#include "rig/files.hpp"

namespace fpgacm::test {
namespace {

void await_data(const TempFolder& folder) { Capture{folder.file("flowing.pcap"), 500}.finish(); }

TEST_P(Adapter, Receives16MiB) {
  const Files files{rig().shared(), 16 * kMebibyte};
  const auto fpga = device({"--send", files.source});
  files.expect_whole(run(in_guest(files.receive())));
}

TEST_P(Adapter, Receives16MiBWithOnePercentLoss) {
  const Files files{rig().shared(), 16 * kMebibyte};
  const auto fpga = device({"--send", files.source});
  const Loss loss{1};
  files.expect_whole(Process{in_guest(files.receive())}.finish(3 * kPatience));
  EXPECT_GT(Loss::dropped(), 100);
}

TEST_P(Adapter, ReceivesLengthsThatNeedPadding) {
  for (const std::size_t size : {1, 1026, 300'003}) {
    SCOPED_TRACE(size);
    const Files files{rig().shared(), size};
    const auto fpga = device({"--send", files.source});
    files.expect_whole(run(in_guest(files.receive())));
  }
}

TEST_P(Adapter, ConnectsAgainAfterTheHostIsKilled) {
  const Files endless{rig().shared(), 0};
  endless.make_endless();
  const auto fpga = device({"--send", endless.source});
  Process host{in_guest(endless.receive())};
  next_event(host, "established");
  await_data(rig().shared());
  EXPECT_EQ(host.stop(kKillInGuest).status, 128 + SIGKILL);
  EXPECT_FALSE(std::filesystem::exists(endless.copy));

  std::filesystem::remove(endless.source);
  const Files files{rig().shared(), kMebibyte};
  files.expect_whole(run(in_guest(files.receive())));
}

TEST_P(Adapter, ConnectsAgainAfterTheDeviceIsKilled) {
  const Files endless{rig().shared(), 0};
  endless.make_endless();
  auto fpga = device({"--send", endless.source});
  Process host{guest().command({FPGACM_PROGRAM, "connect", kRigIpv4, "--receive", endless.copy,
                                "--transport", GetParam(), "--timeout", "3000", "--json"})};
  next_event(host, "established");
  await_data(rig().shared());
  fpga->stop(SIGKILL);
  const Outcome cut = host.finish();
  EXPECT_EQ(cut.status, 1);
  EXPECT_THAT(cut.err, testing::HasSubstr("the transfer was cut"));
  EXPECT_FALSE(std::filesystem::exists(endless.copy));

  const Files files{rig().shared(), kMebibyte};
  fpga = device({"--send", files.source});
  files.expect_whole(run(in_guest(files.receive())));
}

TEST_P(Adapter, SendsToTheUdpBackEnd) {
  const Files files{rig().shared(), kMebibyte + 1};
  const auto server = listening(in_guest({"listen", "--send", files.source}));
  files.expect_whole(
      run({fpgacm({"connect", guest().ipv4(), "--transport", "udp", "--receive", files.copy})}));
  EXPECT_TRUE(succeeded(server->stop()));
}

}  // namespace
}  // namespace fpgacm::test
