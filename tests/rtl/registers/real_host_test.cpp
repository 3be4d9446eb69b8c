// The host library and the program against the RTL, on a tap in a network of the test's own.
#include <poll.h>

#include <chrono>
#include <cstdlib>
#include <mutex>
#include <thread>

#include <fpgacm/control.hpp>

#include "port/link/cable.hpp"
#include "rtl/registers/rig.hpp"
#include "support/must.hpp"
#include "support/network.hpp"
#include "support/temp_folder.hpp"

namespace fpgacm::board {
namespace {

using test::must;
using testing::AllOf;
using testing::HasSubstr;

// It runs in real time, on a thread.
class TappedBoard {
 public:
  TappedBoard() {
    circuit_["seed"].set(1);
    circuit_["ca_guid"].set(7);
    circuit_["mac"].set(Host::kBoardMac);
    circuit_["ip"].set(Host::kBoardIp);
    circuit_["mtu"].set(static_cast<unsigned>(cable_.mtu()));
    circuit_.reset();
    tx_.drive();
    slave_.memory.emplace();
    thread_ = std::thread{[this] { run(); }};
  }
  ~TappedBoard() {
    with_slave([&](Slave&) { return is_stopping_ = true; });
    thread_.join();
  }

  template <class Action>
  std::invoke_result_t<Action, Slave&> with_slave(Action action) {
    const std::lock_guard lock{mutex_};
    return action(slave_);
  }

 private:
  void run() {
    constexpr int kTurnsUntilQuiet = 40;
    for (int quiet = 0;; quiet = std::min(quiet + 1, kTurnsUntilQuiet)) {
      pollfd watched{cable_.descriptor(), POLLIN, 0};
      poll(&watched, 1, quiet == kTurnsUntilQuiet ? 5 : 0);
      const std::lock_guard lock{mutex_};
      if (is_stopping_) return;
      if (take_turn()) quiet = 0;
    }
  }

  /// False if nothing moved.
  bool take_turn() {
    const std::uint64_t before = tx_.beats + slave_.log.size();
    const auto elapsed = std::chrono::steady_clock::now() - start_;
    circuit_["now"].set(static_cast<std::uint64_t>(elapsed / std::chrono::nanoseconds{4096}) %
                        (1U << 26U));
    // A host's burst comes at the line's rate.
    for (int frames = 0; frames < 64; ++frames) {
      const Bytes frame = cable_.receive(buffer_);
      if (frame.empty()) break;
      rx_.frames.push_back({{frame.begin(), frame.end()}});
    }
    const bool had_input = !rx_.frames.empty();
    for (int cycle = 0; cycle < 256; ++cycle) {
      slave_.step();
      rx_.drive();
      circuit_.settle();
      rx_.sample();
      tx_.sample();
      circuit_.clock();
    }
    for (const Frame& frame : std::exchange(tx_.frames, {})) cable_.send(frame.bytes);
    return had_input || tx_.beats + slave_.log.size() != before;
  }

  Circuit circuit_{circuit_file("registers")};
  port::Cable cable_ = must(port::Cable::plug({port::CableName::Kind::kTap, "tap0"}));
  StreamIn rx_{circuit_, "rx"};
  StreamOut tx_{circuit_, "tx"};
  Slave slave_{circuit_, 1};
  Buffer buffer_ = Buffer(65536);
  std::chrono::steady_clock::time_point start_ = std::chrono::steady_clock::now();
  bool is_stopping_ = false;
  std::mutex mutex_;
  std::thread thread_;
};

class RealHost : public testing::Test {
 protected:
  void SetUp() override {
    SKIP_UNLESS(std::filesystem::exists(circuit_file("registers")), "Verilator is not installed");
    ENTER_OWN_NETWORK();
    SKIP_UNLESS(shell("ip tuntap add tap0 mode tap && ip address add 192.0.2.1/24 dev tap0 && "
                      "ip link set tap0 mtu 9000 up")
                        .status == 0,
                "this user may not make a tap");
    setenv("MUTANT", "0", 1);
    board.emplace();
  }

  // The program is $0.
  [[nodiscard]] test::Outcome shell(const std::string& script) const {
    return test::Process{
        {{"sh", "-c", script, FPGACM_PROGRAM}, {"FPGACM_KEY=0x0123456789abcdef"}, folder.path()}}
        .finish(5 * test::kPatience);
  }

  // A table goes in, and comes back, with one access for each word.
  void expect_table_moved_once(Control& control) {
    const Buffer table = Dice{1}.bytes(kWindow);
    must(control.write(0, table));
    EXPECT_TRUE(must(control.read(0, table.size())) == table);
    EXPECT_EQ(board->with_slave([](Slave& slave) { return slave.log.size(); }),
              2 * table.size() / 4);
  }

  const Peer peer = must(parse_peer("192.0.2.7"));
  const ControlOptions options{.key = kKey, .timeout = std::chrono::seconds{30}};
  test::TempFolder folder;
  std::optional<TappedBoard> board;
};

TEST_F(RealHost, TheLibraryMovesATableAndLearnsOfEachError) {
  fpgacm::Host host = must(fpgacm::Host::open({.backend = Backend::kUdp}));
  EXPECT_THAT(host.control(peer, {.key = kKey + 1}).error().cause, HasSubstr("refused the key"));
  Control control = must(host.control(peer, options));
  EXPECT_EQ(control.size(), kWindow);
  expect_table_moved_once(control);

  board->with_slave([](Slave& slave) { slave.errs_at = 0x48; });
  EXPECT_THAT(control.write(0x40, Buffer(64)).error().cause,
              HasSubstr("bus error in the write at 0x00000048; the first 8 of 64 bytes"));
  board->with_slave([](Slave& slave) { slave.answers_nothing = true; });
  EXPECT_THAT(control.read_word(0x10).error().cause,
              HasSubstr("bus error in the read at 0x00000010"));
  board->with_slave([](Slave& slave) { slave.answers_nothing = false; });
  must(control.write_word(0x20, 0x1122'3344));
  EXPECT_EQ(must(control.read_word(0x20)), 0x1122'3344U);
  EXPECT_EQ(board->with_slave([](Slave& slave) { return slave.memory->at(0x20); }), 0x1122'3344U);

  const BoardInfo info = must(host.identify(peer));
  EXPECT_EQ(info.name, "adc 1");
  EXPECT_EQ(info.controls, 1U);
  EXPECT_THAT(info.capabilities, testing::ElementsAre("registers", "key", "stream", "rc", "uc"));
}

TEST_F(RealHost, EachWordIsMovedOnceThoughPacketsAreLost) {
  SKIP_UNLESS(shell(R"(ip link set tap0 mtu 1500 && nft 'table ip loss {
      chain lose { udp dport 4791 numgen inc mod 13 == 12 drop; }
      chain in { type filter hook prerouting priority 0; jump lose; }
      chain out { type filter hook output priority 0; jump lose; }
    }')")
                      .status == 0,
              "nftables cannot drop packets here");
  fpgacm::Host host = must(fpgacm::Host::open({.backend = Backend::kUdp}));
  Control control = must(host.control(peer, options));
  expect_table_moved_once(control);
}

TEST_F(RealHost, TheProgramFindsItAndSetsARegister) {
  const test::Outcome outcome = shell(R"(set -e
      $0 discover 192.0.2.0/28 --transport udp
      $0 write 192.0.2.7 0x40 0xdeadbeef 17 --transport udp
      $0 read 192.0.2.7 0x40 --bytes 8 --transport udp --record a.pcap
      $0 explain a.pcap
      head -c 40000 $0 >table
      $0 write 192.0.2.7 0 --from table --transport udp --record b.pcap
      $0 explain b.pcap
      $0 read 192.0.2.7 0 --bytes 40000 --to copy --transport udp
      cmp table copy
      $0 info 192.0.2.7 --transport udp)");
  EXPECT_EQ(outcome.status, 0) << outcome.out << outcome.err;
  EXPECT_THAT(outcome.out,
              AllOf(testing::ContainsRegex("192.0.2.7 +0x0000000000000007 +.?adc 1"),
                    HasSubstr("0x00000040: 0xdeadbeef 0x00000011"), HasSubstr("wrong_keys")));
}

TEST_F(RealHost, CheckPassesItsRegisters) {
  std::string command =
      "$0 check 192.0.2.7 --transport udp --timeout 4000 --scratch 0x40 --only identity";
  for (const char* name : {"window", "wrong-key", "empty-write", "outside", "in-a-run", "read-back",
                           "write-once", "read-once", "alias", "misaligned"})
    command += std::string{" --only registers-"} + name;
  const test::Outcome outcome = shell(command + " --only identity-busy");
  EXPECT_EQ(outcome.status, 0) << outcome.err;
  EXPECT_THAT(outcome.out, HasSubstr("pass 12, fail 0, warning 0"));
}

}  // namespace
}  // namespace fpgacm::board
