// What a terminal, a log, Prometheus and systemd see of a run.
#include <pty.h>
#include <sys/socket.h>
#include <sys/un.h>

#include <array>
#include <regex>

#include "cli/acquisition/fixture.hpp"
#include "os/descriptor.hpp"
#include "os/sleep.hpp"
#include "support/skip.hpp"
#include "support/traces.hpp"

namespace fpgacm::test {
namespace {

using testing::AllOf;
using testing::ContainsRegex;
using testing::Not;

class Watching : public Acquisition {
 protected:
  /// Empty at the end, or the deadline.
  static std::string read_some(const os::Descriptor& from) {
    if (os::wait_readable(std::array{from.get()}, os::steady_now() + kPatience) !=
        os::Woken::kReadable)
      return {};
    std::array<char, 4096> bytes{};
    const ssize_t count = read(from.get(), bytes.data(), bytes.size());
    return {bytes.data(), static_cast<std::size_t>(std::max<ssize_t>(count, 0))};
  }

  /// All that a terminal was sent by a run that is stopped once it has shown `wanted`.
  std::string on_terminal(winsize size, Arguments peers, const std::string& wanted) const {
    int master = -1;
    int slave = -1;
    EXPECT_EQ(openpty(&master, &slave, nullptr, nullptr, &size), 0);
    const os::Descriptor screen{master};
    os::Descriptor line{slave};
    peers.insert(peers.end(), {"--receive", "/dev/null", "--reconnect"});
    Launch launch = in_shell(R"(exec "$@" >"$LINE" 2>&1)", in_words(connect(peers)));
    launch.environment = {std::string{"LINE="} + ttyname(slave), "TERM=xterm"};
    Process host{launch};
    std::string sent;
    for (std::string more; !std::regex_search(sent, std::regex{wanted}); sent += more) {
      if (more = read_some(screen); more.empty()) break;
    }
    EXPECT_THAT(sent, ContainsRegex(wanted));
    line.reset();
    host.signal(SIGTERM);
    for (std::string more; !(more = read_some(screen)).empty();) sent += more;
    return sent;
  }

  /// What is left on the screen. No line may have been wider than `columns` when it was wiped.
  static std::string screen_after(const std::string& sent, std::size_t columns) {
    static const std::regex kToken{"\x1b\\[([0-9]*)([AJK])|[^\x1b]"};
    std::vector<std::string> lines(1);
    std::size_t row = 0;
    std::size_t column = 0;
    for (std::sregex_iterator at{sent.begin(), sent.end(), kToken}, end; at != end; ++at) {
      const std::smatch& token = *at;
      if (token[2] == "A") {
        row -= std::stoul(token[1]);
      } else if (token[2].matched) {
        EXPECT_LT(lines.at(row).size(), columns);
        lines.at(row).resize(column);
        if (token[2] == "J") lines.resize(row + 1);
      } else if (token[0] == "\r") {
        column = 0;
      } else if (token[0] == "\n") {
        lines.resize(std::max(lines.size(), ++row + 1));
      } else {
        lines.at(row).replace(column++, 1, token[0]);
      }
    }
    std::string screen;
    for (const std::string& line : lines) screen += line + '\n';
    return screen;
  }
};

TEST_F(Watching, ATerminalHasARowForEachBoardAndNoneIsLeftBehind) {
  const auto fpga = board({"--send-pattern", "--rate", "1M"});
  const std::string sent = on_terminal({.ws_row = 24, .ws_col = 80}, {kBoard, kOtherBoard},
                                       "127.0.0.2  recording +[.0-9]+ [KM]iB .*/s  ring +[0-9]+%  "
                                       "no gap so far.*\r\n127.0.0.3  waiting");
  EXPECT_THAT(screen_after(sent, 80),
              AllOf(HasSubstr("127.0.0.2: connection 1 established"), HasSubstr("nothing lost"),
                    Not(HasSubstr("ring")), Not(HasSubstr("  waiting")), Not(HasSubstr("rq_psn"))));
}

TEST_F(Watching, ASmallTerminalShowsTheBoardsThatAreInTrouble) {
  const auto first = board({"--send-pattern", "--rate", "1M"});
  const auto second = board({"--send-pattern", "--rate", "1M"}, kOtherBoard);
  const std::string sent =
      on_terminal({.ws_row = 4, .ws_col = 30}, {kBoard, kOtherBoard, "127.0.0.4", "127.0.0.5"},
                  "127.0.0.4  waiting.*\r\n127.0.0.5  waiting.*\r\nand 2 more boards");
  EXPECT_THAT(screen_after(sent, 30), Not(HasSubstr("more boards")));
  const std::string narrow = on_terminal({.ws_row = 4, .ws_col = 30}, {kBoard}, "recording");
  EXPECT_THAT(screen_after(narrow, 30), Not(HasSubstr("recording")));
}

TEST_F(Watching, ALogHasRowsWithTimesEverMoreSeldomAndTablesOnRequest) {
  const auto first = board({"--send-pattern", "--rate", "100K"});
  const auto second = board({"--send-pattern", "--rate", "100K"}, kOtherBoard);
  Process host{in_shell(R"(exec "$@" 2>&1)",
                        in_words(connect({kBoard, kOtherBoard, "--verify-pattern", "-v"})))};
  const auto second_of_row = [&] {
    const std::string row = host.wait_for_line("Z 127.0.0.3  ").value();
    EXPECT_THAT(row, testing::MatchesRegex("[-0-9]{10}T[:0-9]{8}Z 127.0.0.3  [a-z]+.*"));
    return std::stoi(row.substr(17, 2));
  };
  const int first_row = second_of_row();
  second_of_row();
  EXPECT_GE((second_of_row() + 60 - first_row) % 60, 4);
  EXPECT_THAT(host.stop().out, HasSubstr("rq_psn"));
}

TEST_F(Watching, ALogInWordsLeavesAFloodOfGapsToTheIndex) {
  SKIP_UNLESS(!find_program("nft").empty(), "nftables is not installed");
  ASSERT_TRUE(succeeded(run({{"nft", R"(table ip loss { chain in {
      type filter hook input priority 0;
      ip daddr 127.0.0.1 meta length > 1000 numgen inc mod 7 == 6 drop; }; })"}})));
  const auto fpga = board({"--send-pattern", "--rate", "2M"});
  const Outcome outcome =
      run(in_words(connect({kBoard, "--receive", file, "--qp-type", "uc", "--slot-size", "8K",
                            "--bytes", "1M", "--allow-gaps"})));
  ASSERT_TRUE(succeeded(outcome));
  const auto is_gap = [](const std::string& line) { return line.ends_with("of the file)"); };
  EXPECT_EQ(std::ranges::count_if(lines_of(outcome.out), is_gap), 20);
  EXPECT_THAT(outcome.out, HasSubstr("the index has each"));
  const Outcome verified = run({{FPGACM_PROGRAM, "verify", file}});
  EXPECT_EQ(verified.status, 1);
  EXPECT_THAT(verified.out, AllOf(HasSubstr("more, which --json lists"), HasSubstr(" x lost, ")));
  EXPECT_GT(events_in(run({{FPGACM_PROGRAM, "verify", file, "--json"}}).out, "gap").size(), 21U);
}

TEST_F(Watching, MetricsAreCurrentAndPassPromtool) {
  const std::string promtool = FPGACM_BUILD_DIR "/promtool/usr/bin/promtool";
  SKIP_UNLESS(std::filesystem::exists(promtool), "scripts/test has not unpacked promtool");
  const std::string metrics = folder.file("run.prom");
  const auto expect_valid = [&] {
    EXPECT_TRUE(succeeded(run({{"sh", "-c", R"("$0" check metrics <"$1")", promtool, metrics}})));
  };
  const auto fpga = board({"--send-pattern", "--rate", "1M"});
  Process host{connect(
      {kBoard, kOtherBoard, "--receive", file + "{peer}", "--reconnect", "--metrics", metrics})};
  const std::string recording = R"(fpgacm_state{peer="127.0.0.2",state="recording"} 1)";
  for (int i = 0; i < 60 && contents_of(metrics).find(recording) == std::string::npos; ++i)
    await_data(host);
  EXPECT_THAT(contents_of(metrics),
              AllOf(HasSubstr(recording), HasSubstr(R"({peer="127.0.0.3",state="waiting"} 1)")));
  expect_valid();
  const std::string bytes = event_in(host.stop(), "received")["bytes"].dump();
  EXPECT_THAT(contents_of(metrics),
              AllOf(HasSubstr(R"(fpgacm_saved_bytes_total{peer="127.0.0.2"} )" + bytes + "\n"),
                    HasSubstr(R"({peer="127.0.0.2",name="stream.bytes"} )" + bytes + "\n"),
                    HasSubstr(R"({peer="127.0.0.2",state="done"} 1)"),
                    HasSubstr(R"({peer="127.0.0.3",state="failed"} 1)")));
  expect_valid();
}

TEST_F(Watching, MetricsReplaceOnlyEarlierMetrics) {
  const auto fpga = board({"--send-pattern"});
  const auto with_metrics = [&](const std::string& path) {
    return run(
        connect({kBoard, "--receive", folder.file("data"), "--bytes", "8", "--metrics", path}));
  };
  for (const std::string& path : {file, folder.file("data"), folder.file("no/such"),
                                  std::string{"-"}, folder.path().string()}) {
    EXPECT_EQ(with_metrics(path).status, 2) << path;
  }
  EXPECT_EQ(contents_of(file), "older");
  EXPECT_FALSE(std::filesystem::exists(folder.file("data")));
  for (int i = 0; i < 2; ++i) EXPECT_TRUE(succeeded(with_metrics(folder.file("run.prom"))));
}

TEST_F(Watching, MetricsThatCannotBeWrittenAreToldOfAndTheDataGoesOn) {
  const auto fpga = board({"--send-pattern", "--rate", "100K"});
  std::filesystem::create_directory(folder.file("collector"));
  Process host{connect({kBoard, "--receive", file, "--metrics", folder.file("collector/a.prom")})};
  await_data(host);
  std::filesystem::rename(folder.file("collector"), folder.file("moved"));
  const Outcome outcome = host.stop();
  EXPECT_TRUE(succeeded(outcome));
  EXPECT_THAT(outcome.err, HasSubstr("--metrics is out of date: cannot"));
}

TEST_F(Watching, TheExampleUnitIsValidAndReadyBeforeAnyBoardIs) {
  SKIP_UNLESS(!find_program("systemd-analyze").empty(), "systemd is not installed");
  const std::string unit =
      std::regex_replace(contents_of(source_root() / "examples/systemd/fpgacm-record.service"),
                         std::regex{"ExecStart=fpgacm"}, "ExecStart=" FPGACM_PROGRAM);
  std::ofstream{folder.file("a.service")} << unit;
  const Outcome checked =
      run({{"systemd-analyze", "verify", "--man=no", folder.file("a.service")}});
  EXPECT_TRUE(succeeded(checked));
  EXPECT_THAT(checked.err, Not(HasSubstr("a.service")));

  const os::Descriptor manager{socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0)};
  sockaddr_un address{.sun_family = AF_UNIX};
  folder.file("notify").copy(address.sun_path, sizeof address.sun_path - 1);
  ASSERT_EQ(bind(manager.get(), reinterpret_cast<sockaddr*>(&address), sizeof address), 0);
  std::smatch command;
  ASSERT_TRUE(std::regex_search(unit, command, std::regex{"ExecStart=(.*\n.*)"}));
  Process host{{{"sh", "-c", "exec " + command.str(1) + " --json"},
                {"NOTIFY_SOCKET=" + folder.file("notify"), std::string{"BOARDS="} + kBoard},
                folder.path()}};
  EXPECT_EQ(read_some(manager), "READY=1");
  const auto fpga = board({"--send-pattern", "--rate", "100K"});
  await_data(host);
  EXPECT_TRUE(succeeded(host.stop()));
  EXPECT_TRUE(succeeded(run({{FPGACM_PROGRAM, "verify", folder.file(kBoard)}})));
}

TEST_F(Watching, AReaderThatLeavesEarlyIsNamed) {
  const auto fpga = board({});
  Process host{in_shell(R"(exec 3> >(:); wait $!; exec "$@" >&3)", connect({kBoard}))};
  const Outcome outcome = host.finish();
  EXPECT_EQ(outcome.status, 1);
  EXPECT_THAT(outcome.err, HasSubstr("cannot write to standard output: Broken pipe"));
}

}  // namespace
}  // namespace fpgacm::test
