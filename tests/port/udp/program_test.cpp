// The built program at both ends of a transfer, on loopback.
#include <fcntl.h>
#include <gmock/gmock.h>
#include <sys/stat.h>

#include <filesystem>

#include "os/descriptor.hpp"
#include "port/udp/loopback.hpp"
#include "support/temp_folder.hpp"
namespace fpgacm::test {
namespace {

using testing::HasSubstr;

class Loopback : public OnLoopback {
 protected:
  void SetUp() override {
    OnLoopback::SetUp();
    if (IsSkipped() || HasFatalFailure()) return;
    std::ofstream{source} << "the rest is zeros";
    std::filesystem::resize_file(source, 2'000'001);
    start_peer({"device", "--send", source});
  }

  void make_endless() const { std::filesystem::resize_file(source, std::uintmax_t{1} << 36U); }

  void expect_cut(const Outcome& outcome, const std::string& cause) const {
    EXPECT_EQ(outcome.status, 1);
    EXPECT_THAT(outcome.err, testing::AllOf(HasSubstr("the transfer was cut"), HasSubstr(cause)));
    EXPECT_FALSE(std::filesystem::exists(copy));
    for (const auto& entry : std::filesystem::directory_iterator{folder.path()}) {
      if (entry.path() == source) continue;
      if (entry.path().extension() != ".jsonl") {
        EXPECT_THAT(outcome.err, HasSubstr("what arrived is in '" + entry.path().string()));
      }
      std::filesystem::remove(entry);
    }
  }

  TempFolder folder;
  std::string source = folder.file("source");
  std::string copy = folder.file("copy");
};

TEST_F(Loopback, AReaderThatStallsOnlyHoldsTheSenderBack) {
  ASSERT_EQ(mkfifo(copy.c_str(), 0600), 0);
  Process host{connect({"--receive", copy})};
  // For longer than the device's retries last.
  EXPECT_EQ(run({{"sh", "-c", R"({ sleep 5; cmp - "$0"; } <"$1")", source, copy}}).status, 0);
  const Outcome outcome = host.finish();
  EXPECT_EQ(outcome.status, 0) << outcome.err;
}

TEST_F(Loopback, ACaptureThatStallsCostsNoData) {
  std::filesystem::resize_file(source, 50'000'000);  // More than its queue holds.
  const std::string capture = folder.file("capture");
  ASSERT_EQ(mkfifo(capture.c_str(), 0600), 0);
  const os::Descriptor unread{open(capture.c_str(), O_RDONLY | O_NONBLOCK | O_CLOEXEC)};
  const Outcome outcome = run(connect({"--receive", copy, "--record", capture}));
  EXPECT_EQ(outcome.status, 1);
  EXPECT_THAT(outcome.err, testing::ContainsRegex("capture': .* lacks up to [0-9]+ packets"));
  EXPECT_EQ(run({{"cmp", source, copy}}).status, 0);
}

TEST_F(Loopback, ACapturesReaderMayStartLate) {
  const std::string capture = folder.file("capture");
  ASSERT_EQ(mkfifo(capture.c_str(), 0600), 0);
  Process host{connect({"--receive", copy, "--record", capture})};
  const Outcome read = run({{"sh", "-c", R"({ sleep 4; wc -c; } <"$0")", capture}});
  EXPECT_GT(std::stoul(read.out), std::filesystem::file_size(source));
  const Outcome outcome = host.finish();
  EXPECT_EQ(outcome.status, 0) << outcome.err;
}

TEST_F(Loopback, ASignalEndsTheWaitForACapturesReader) {
  const std::string capture = folder.file("capture");
  ASSERT_EQ(mkfifo(capture.c_str(), 0600), 0);
  const os::Descriptor unread{open(capture.c_str(), O_RDONLY | O_NONBLOCK | O_CLOEXEC)};
  peer->stop();
  start_peer({"device", "--send", source, "--record", capture});
  EXPECT_EQ(run(connect({"--receive", copy})).status, 0);
  const auto before = std::chrono::steady_clock::now();
  const Outcome outcome = peer->stop();
  EXPECT_LT(std::chrono::steady_clock::now() - before, std::chrono::seconds{10});
  EXPECT_EQ(outcome.status, 1);
  EXPECT_THAT(outcome.err, HasSubstr("lacks up to"));
}

TEST_F(Loopback, ASendersCaptureThatStallsCutsNoStream) {
  std::filesystem::resize_file(source, 50'000'000);
  for (const std::string sender : {"device", "listen"}) {
    const std::string capture = folder.file(sender);
    ASSERT_EQ(mkfifo(capture.c_str(), 0600), 0);
    const os::Descriptor unread{open(capture.c_str(), O_RDONLY | O_NONBLOCK | O_CLOEXEC)};
    peer->stop();
    start_peer({sender, "--send", source, "--record", capture});
    EXPECT_EQ(run(connect({"--receive", copy, "--overwrite"})).status, 0) << sender;
    const Outcome outcome = peer->finish();
    EXPECT_EQ(outcome.status, 1);
    EXPECT_THAT(outcome.err, HasSubstr("lacks up to"));
  }
}

TEST_F(Loopback, ASignalCutsAStreamOfKnownLength) {
  make_endless();
  std::signal(SIGHUP, SIG_DFL);  // The tests may be running under nohup.
  for (const int number : {SIGINT, SIGTERM, SIGHUP}) {
    Process host{connect({"--receive", copy})};
    ASSERT_TRUE(host.wait_for_line("established"));
    expect_cut(host.stop(number), "interrupted");
    EXPECT_TRUE(peer->wait_for_line("disconnected"));
  }
}

TEST_F(Loopback, ADeviceThatIsStoppedSaysGoodbye) {
  make_endless();
  Process host{connect({"--receive", copy})};
  ASSERT_TRUE(peer->wait_for_line("established"));
  EXPECT_EQ(peer->stop().status, 0);
  expect_cut(host.finish(), "the peer disconnected");
}

TEST_F(Loopback, AnMtuBlackHoleIsNamedAndTheDoctorSaysWhatALinkNeeds) {
  SKIP_UNLESS(!find_program("nft").empty(), "nftables is not installed");
  ASSERT_EQ(run({{"nft",
                  "table ip hole { chain in { type filter hook input priority 0; meta length > "
                  "1500 drop; }; }"}})
                .status,
            0);
  const Outcome outcome = run(connect({"--receive", "/dev/null", "--timeout", "1500"}));
  EXPECT_EQ(outcome.status, 1);
  EXPECT_THAT(outcome.err, testing::AllOf(HasSubstr("mtu_black_hole"), HasSubstr("4192")));
  EXPECT_THAT(run({{FPGACM_PROGRAM, "doctor", "127.0.0.2", "--transport", "udp", "--bind",
                    "127.0.0.1", "--json"}})
                  .out,
              HasSubstr(R"("ethernet_mtu_needed":4192)"));
}

TEST_F(Loopback, AFullDiskIsNamed) {
  expect_cut(run(connect({"--receive", "/dev/full"})), "No space left");
}

TEST_F(Loopback, WhatCannotBeHonouredIsRefused) {
  const std::vector<std::pair<Arguments, std::string>> cases{
      {{"--receive", "/dev/stdout"}, "mixed into the data"},
      {{"--dlid", "3"}, "RoCE, which has no LIDs"},
      {{"--sl", "3"}, "RoCE has none"},
      {{"--pkey", "0x8001"}, "RoCE, whose only partition is 0xffff"}};
  for (const auto& [words, cause] : cases) {
    const Outcome outcome = run(connect(words));
    EXPECT_EQ(outcome.status, 2) << cause;
    EXPECT_THAT(outcome.err, HasSubstr(cause));
  }
}

}  // namespace
}  // namespace fpgacm::test
