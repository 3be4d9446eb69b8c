// Each way for a stream to end, and where its data is then.
#include <sys/stat.h>

#include <thread>

#include "cli/acquisition/fixture.hpp"

namespace fpgacm::test {
namespace {

class Ending : public Acquisition {
 protected:
  static std::unique_ptr<Process> endless() { return board({"--send-pattern", "--rate", "1M"}); }
  static std::unique_ptr<Process> of_known_length() {
    return board({"--send-pattern", "--rate", "1M", "--bytes", "1G"});
  }
};

TEST_F(Ending, BytesIsExact) {
  const auto fpga = board({"--send-pattern"});
  for (const auto& [word, size] :
       {std::pair{"1", 1U}, {"70001", 70'001U}, {"3k", 3072U}, {"1M", 1U << 20U}}) {
    EXPECT_TRUE(succeeded(run(connect({kBoard, "--receive", file, "--bytes", word}))));
    EXPECT_EQ(expect_pattern_in(file), size);
  }
}

TEST_F(Ending, BadSizesAreRefused) {
  for (const char* word : {"0", "-1", "1.5G", "1T", "K", "10GB", "9999999999G"}) {
    for (const char* flag : {"--bytes", "--buffer"}) {
      const Outcome outcome = run(connect({kBoard, "--receive", file, flag, word}));
      EXPECT_EQ(outcome.status, 2) << word;
      EXPECT_THAT(outcome.err, HasSubstr("is not a size"));
    }
  }
  EXPECT_THAT(run(connect({kBoard, "--receive", file, "--buffer", "1K"})).err,
              HasSubstr("too small"));
  EXPECT_EQ(contents_of(file), "older");
}

TEST_F(Ending, DurationEndsInGoodOrderAndProgressIsToldOnTheWay) {
  const auto fpga = endless();
  const Outcome outcome =
      run(connect({kBoard, "--receive", file, "--duration", "2.5", "--buffer", "1M"}));
  ASSERT_TRUE(succeeded(outcome));
  EXPECT_EQ(event_in(outcome, "received")["bytes"], expect_pattern_in(file));
  const json progress = event_in(outcome, "progress");
  EXPECT_EQ(progress["ring_size"], 1 << 20);
  EXPECT_EQ(progress["lost_bytes"], 0);
}

TEST_F(Ending, DurationEndsTheStreamWhileAPipeStalls) {
  const auto fpga = endless();
  const std::string pipe = folder.file("pipe");
  ASSERT_EQ(mkfifo(pipe.c_str(), 0600), 0);
  Process host{connect({kBoard, "--receive", pipe, "--duration", "1"})};
  std::ifstream reader{pipe};
  next_event(*fpga, "disconnected");  // Before a byte has been read.
  const std::string bytes{std::istreambuf_iterator<char>{reader}, {}};
  const Outcome outcome = host.finish();
  ASSERT_TRUE(succeeded(outcome));
  EXPECT_EQ(event_in(outcome, "received")["bytes"], bytes.size());
  EXPECT_TRUE(!bytes.empty() && bytes == pattern(0, bytes.size()));
}

TEST_F(Ending, ASignalEndsAnEndlessStreamAlsoWhenItComesTwice) {
  const auto fpga = endless();
  Process host{connect({kBoard, "--receive", file})};
  await_data(host);
  host.signal(SIGINT);
  const Outcome outcome = host.stop(SIGTERM);  // Two of one kind could be merged on the way.
  ASSERT_TRUE(succeeded(outcome));
  EXPECT_EQ(event_in(outcome, "received")["bytes"], expect_pattern_in(file));
}

TEST_F(Ending, ASignalCutsAStreamOfKnownLength) {
  const auto fpga = of_known_length();
  Process host{connect({kBoard, "--receive", file})};
  await_data(host);
  expect_kept(host.stop(SIGINT), "interrupted");
}

TEST_F(Ending, ASignalCutsAStreamOfKnownLengthWhileItReconnects) {
  const auto fpga = of_known_length();
  Process host{connect({kBoard, "--receive", file, "--reconnect", "--allow-gaps"})};
  await_data(host);
  fpga->stop();
  next_event(host, "gap");
  for (int i = 0; i < 2; ++i) next_event(host, "progress");  // By now it has tried again.
  expect_kept(host.stop(SIGINT), "interrupted");
}

TEST_F(Ending, ABreakIsReportedThoughTheStreamIsStoppedBeforeTheReaderReachesIt) {
  const auto fpga = board({"--send-pattern"});
  const std::string pipe = folder.file("pipe");
  ASSERT_EQ(mkfifo(pipe.c_str(), 0600), 0);
  Process host{
      connect({kBoard, "--receive", pipe, "--reconnect", "--allow-gaps", "--duration", "4"})};
  std::ifstream reader{pipe};
  reader.peek();
  std::this_thread::sleep_for(std::chrono::seconds{1});  // For the pipe to fill.
  fpga->stop();
  std::this_thread::sleep_for(std::chrono::seconds{4});
  reader.ignore(std::numeric_limits<std::streamsize>::max());
  const Outcome outcome = host.finish();
  EXPECT_EQ(outcome.status, 1);
  EXPECT_THAT(outcome.err, HasSubstr("the board was not there at the end"));
  const json counts = event_in(outcome, "incomplete");
  EXPECT_EQ(counts["bytes"], reader.gcount());
  EXPECT_EQ(counts["breaks"], 1);
}

TEST_F(Ending, AStalledPipeDoesNotPreventAStop) {
  const auto fpga = board({"--send-pattern"});
  const std::string pipe = folder.file("pipe");
  ASSERT_EQ(mkfifo(pipe.c_str(), 0600), 0);
  Process host{connect({kBoard, "--receive", pipe, "--timeout", "2000"})};
  std::ifstream reader{pipe};
  reader.get();
  std::this_thread::sleep_for(std::chrono::seconds{2});  // For the pipe to fill.
  const Outcome outcome = host.stop(SIGINT);
  EXPECT_EQ(outcome.status, 1);
  EXPECT_THAT(outcome.err, HasSubstr("the reader takes no more"));
}

// As Ctrl-C does to a compressor, which has taken every byte and written none.
TEST_F(Ending, AReaderThatTheSignalEndsTooIsNoSuccess) {
  const std::string source = folder.file("source");
  const std::string pipe = folder.file("pipe");
  for (const std::string& each : {source, pipe}) ASSERT_EQ(mkfifo(each.c_str(), 0600), 0);
  const auto fpga = board({"--send", source});
  const Process sensor{{{"sh", "-c", R"(exec >"$0"; printf x; exec sleep 100)", source}}};
  Process host{connect({kBoard, "--receive", pipe})};
  Process reader{{{"sh", "-c", R"(exec <"$0"; head -c 1 >/dev/null; echo begun; exec wc)", pipe}}};
  ASSERT_TRUE(reader.wait_for_line("begun"));
  host.signal(SIGINT);
  reader.signal(SIGKILL);
  const Outcome outcome = host.finish();
  EXPECT_EQ(outcome.status, 1);
  EXPECT_THAT(outcome.err, HasSubstr("ended before the stream did"));
}

TEST_F(Ending, AFileThatCanGrowNoMoreIsKept) {
  const auto fpga = board({"--send-pattern"});
  expect_kept(run(in_shell(R"(ulimit -f 100; exec "$@")", connect({kBoard, "--receive", file}))),
              "cut after 102400 bytes: cannot write");
}

TEST_F(Ending, ABoardThatDiesIsNoticedAndItsDataKept) {
  for (const char* type : {"rc", "uc"}) {
    const auto fpga = endless();
    Process host{connect({kBoard, "--receive", file, "--qp-type", type, "--liveness", "2000",
                          "--timeout", "600000"})};
    await_data(host);
    fpga->stop(SIGKILL);
    expect_kept(host.finish(), "2000 ms");
  }
}

}  // namespace
}  // namespace fpgacm::test
