// The built program, with a log whose reader has stopped.
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <array>
#include <chrono>
#include <string>

#include "cli/acquisition/fixture.hpp"
#include "os/descriptor.hpp"

namespace fpgacm::test {
namespace {

constexpr std::size_t kSize = 300'000;

class FullLog : public Acquisition {
 protected:
  void SetUp() override {
    ENTER_OWN_NETWORK();
    std::ofstream{folder.file("sent")} << pattern(0, kSize);
    ASSERT_EQ(mkfifo(folder.file("log").c_str(), 0600), 0);
    log = os::Descriptor{open(folder.file("log").c_str(), O_RDWR | O_NONBLOCK | O_CLOEXEC)};
    while (write(log.get(), "\n", 1) == 1) {
    }
  }

  /// The log up to a line that holds `text`.
  std::string read_until(const std::string& text) const {
    std::string all;
    await([&] {
      std::array<char, 65536> some{};
      const ssize_t length = read(log.get(), some.data(), some.size());
      if (length > 0) all.append(some.data(), static_cast<std::size_t>(length));
      return all.find(text) != std::string::npos;
    });
    return all;
  }

  template <class Condition>
  static void await(Condition holds) {
    const auto deadline = std::chrono::steady_clock::now() + kPatience;
    while (!holds()) {
      ASSERT_LT(std::chrono::steady_clock::now(), deadline);
      usleep(1000);
    }
  }

  void await_file() const {
    await([&] { return std::filesystem::exists(file); });
    EXPECT_EQ(expect_pattern_in(file), kSize);
  }

  os::Descriptor log;
};

TEST_F(FullLog, HoldsUpNoDataAndGetsItsLinesInTheEnd) {
  const auto sender = board({"--send", folder.file("sent")});
  Process host{in_shell(R"(exec "$@" >log 2>&1)", connect({kBoard, "--receive", file, "-v"}))};
  await_file();
  EXPECT_THAT(read_until(marker_of("received")), HasSubstr(marker_of("established")));
  EXPECT_EQ(host.finish().status, 0);
}

TEST_F(FullLog, OfNotesHoldsUpNoResults) {
  const auto sender = board({"--send", folder.file("sent")});
  Process host{in_shell(R"(exec "$@" 2>log)", connect({kBoard, "--receive", file, "-v"}))};
  EXPECT_EQ(next_event(host, "received")["bytes"], kSize);
  EXPECT_EQ(host.stop().status, 0);
}

TEST_F(FullLog, HoldsUpNoServerAndYieldsToASignal) {
  for (const std::string server : {"device", "listen"}) {
    Process sender{in_shell(R"(exec "$@" >log)", at(kBoard, {server, "--send", "sent", "-v"}))};
    await([&] {
      return run(connect({kBoard, "--receive", file, "--timeout", "1000"})).status == 0;
    });
    await_file();
    std::filesystem::remove(file);
    const Outcome outcome = sender.stop();
    EXPECT_EQ(outcome.status, 1);
    EXPECT_THAT(outcome.err, HasSubstr("the reader of standard output takes no more"));
  }
}

TEST_F(FullLog, ThatCannotBeWrittenEndsAServer) {
  for (const std::string server : {"device", "listen"}) {
    const Outcome outcome = run(in_shell(R"(exec "$@" >/dev/full)", at(kBoard, {server})));
    EXPECT_EQ(outcome.status, 1);
    EXPECT_THAT(outcome.err, HasSubstr("cannot write to standard output"));
  }
}

}  // namespace
}  // namespace fpgacm::test
