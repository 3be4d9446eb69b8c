// The queue between a command that moves data and the reader of its log.
#include "cli/line_queue.hpp"

#include <gmock/gmock.h>

#include <future>
#include <memory>
#include <string>
#include <thread>
#include <vector>

#include "support/process.hpp"
#include "text/format.hpp"

namespace fpgacm::cli {
namespace {

constexpr auto kPatient = [] { return false; };

// Its reader is stuck in its first write until `resume`.
class StalledLog : public testing::Test {
 protected:
  void SetUp() override {
    const auto stuck = std::make_shared<std::promise<void>>();
    const auto write = [log = log, stuck, back = resume.get_future().share()](
                           int fd, std::string_view text) {
      if (fd == 0) {
        stuck->set_value();
        return back.wait();
      }
      for (const std::string& line : test::lines_of(std::string{text}))
        log->push_back(fmt::format("{}:{}", fd, line));
    };
    const auto dropped = [log = log](std::uint64_t lines) {
      log->push_back(fmt::format("dropped {}", lines));
    };
    queue = *LineQueue::start({write, dropped});
    queue->push(0, "first\n", Priority::kNormal);
    stuck->get_future().wait();
  }

  std::vector<std::string> read_all() {
    resume.set_value();
    EXPECT_TRUE(queue->close(kPatient));
    return *log;
  }

  std::shared_ptr<std::vector<std::string>> log = std::make_shared<std::vector<std::string>>();
  std::promise<void> resume;
  std::shared_ptr<LineQueue> queue;
};

TEST_F(StalledLog, KeepsTheOrderOfBothStreams) {
  for (const int fd : {1, 2, 2, 1}) queue->push(fd, "line\n", Priority::kNormal);
  EXPECT_THAT(read_all(), testing::ElementsAre("1:line", "2:line", "2:line", "1:line"));
}

TEST_F(StalledLog, DropsProgressFirstAndAFinalLineNever) {
  const std::string kibibyte = std::string(1023, '.') + '\n';
  constexpr std::size_t kProgress = LineQueue::kProgressLimit / 1024;
  constexpr std::size_t kAll = LineQueue::kLimit / 1024;
  for (std::size_t i = 0; i < kProgress + 3; ++i) queue->push(1, kibibyte, Priority::kProgress);
  EXPECT_FALSE(queue->push(2, "\rstatus", Priority::kStatus));
  for (std::size_t i = kProgress; i < kAll + 5; ++i) queue->push(1, kibibyte, Priority::kNormal);
  EXPECT_TRUE(queue->push(1, "the end\n", Priority::kFinal));
  EXPECT_FALSE(queue->push(1, "two\nlines\n", Priority::kNormal));

  const std::vector<std::string> lines = read_all();
  ASSERT_EQ(lines.size(), kAll + 4);
  EXPECT_EQ(lines[kProgress], "dropped 3");
  EXPECT_THAT(std::vector(lines.end() - 3, lines.end()),
              testing::ElementsAre("dropped 5", "1:the end", "dropped 2"));
}

TEST_F(StalledLog, TakesWholeLinesFromManyThreads) {
  constexpr int kLines = 1000;
  std::vector<std::thread> threads;
  for (const int fd : {1, 2, 3}) {
    threads.emplace_back([this, fd] {
      for (int i = 0; i < kLines; ++i) queue->push(fd, fmt::format("{}\n", i), Priority::kNormal);
    });
  }
  for (std::thread& thread : threads) thread.join();
  std::vector<int> next(4);
  for (const std::string& line : read_all())
    ASSERT_EQ(line.substr(2), std::to_string(next.at(std::stoul(line))++));
  EXPECT_THAT(next, testing::ElementsAre(0, kLines, kLines, kLines));
}

TEST_F(StalledLog, IsLeftBehindOnlyInAHurry) {
  queue->push(1, "late\n", Priority::kFinal);
  EXPECT_FALSE(queue->close([] { return true; }));
  EXPECT_THAT(read_all(), testing::ElementsAre("1:late"));
}

}  // namespace
}  // namespace fpgacm::cli
