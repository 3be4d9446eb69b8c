// What only real time or the sender's own ports can show. endpoint_test.cpp has the rest.
#include <cstdlib>
#include <fstream>
#include <iostream>
#include <map>

#include "rtl/sender/rig.hpp"

namespace fpgacm::board {
namespace {

constexpr std::uint64_t kEndless = std::uint64_t{1} << 40U;
constexpr Connection kUcOnly{.circuit = "sender_uc_only", .is_uc = true, .slot_shift = 12};

void add_bursts(Rig& rig, int count) {
  for (int i = 0; i < count; ++i) {
    rig.source.push_back(
        {rig.dice.one_of<std::uint64_t>({0, 1, 64, rig.dice.below(900), rig.dice.below(20'000)}),
         rig.dice.one_of<std::uint64_t>({0, 0, 1, 0xffff'ffff, std::uint64_t{1} << 32U})});
  }
  rig.source.push_back({.skip = 5, .ends = true});
}

void drops() {
  for (const Connection& connection :
       {Connection{}, Connection{.runs_free = true}, Connection{.is_uc = true}, kUcOnly,
        Connection{.is_uc = true, .has_flags = false, .mtu = Mtu::k256, .slot_shift = 8}}) {
    Rig rig{connection};
    rig.losses = connection.is_uc ? 0 : 20;
    add_bursts(rig, 80);
    rig.finish();
  }
}

void last_drop() {
  for (const Connection& connection : {Connection{}, Connection{.is_uc = true}}) {
    Rig rig{connection};
    rig.source = {{100, 7}};
    rig.run(40 * kMicrosecond);
    require(rig.received == 100 && rig.dropped == 7, "a drop that nothing follows is reported");
    rig.run(80 * kMicrosecond);
    require(rig.reports.size() == 1, "and only once");
  }
}

void untold_drop() {
  Rig rig{{.has_flags = false}};
  rig.source = {{40'000, 1}, {100, 0, true}};
  require(rig.run_until([&] { return rig.is_high("has_failed"); }, 5000), "it fails");
  rig.run(2000);
  require(rig.received == 40'000 && !rig.has_ended, "the host has what came first, and no end");
}

void full_ring() {
  for (const bool has_flags : {true, false}) {
    Rig rig{{.has_flags = has_flags, .slots = 9}};
    rig.gives_credit = false;
    rig.source = {{200'000}, {5000}, {400'000, 0, true}};
    rig.run(8000);
    require(rig.received == std::uint64_t{9} << 14U, "it fills the ring");
    require(rig.credit_stalls == 1, "it counts the stall");
    rig.probe();
    rig.run(1000);
    require(rig.reports.size() == (has_flags ? 1 : 0), "a report needs no credit");
    for (int lap = 0; lap < 4; ++lap, rig.run(4000)) rig.give_back();
    rig.finish();
  }
}

void stalls() {
  for (const Connection& connection : {Connection{.mtu = Mtu::k4096}, kUcOnly}) {
    Rig rig{connection};
    rig.losses = connection.is_uc ? 0 : 50;
    add_bursts(rig, 40);
    for (int turn = 0; turn < 300; ++turn, rig.run(rig.dice.below(100)))
      rig.stalls = rig.dice.one_of({0, 0, 50, 100});
    rig.stalls = 0;
    rig.finish();
  }
}

void one_loss() {
  Rig rig{{}};
  rig.source = {{15 * 1024, 0, true}};
  rig.run_until([&] { return rig.wire_bytes > 10 * 1024; });
  rig.next_lost = 1;
  rig.finish();
  require(rig.resent == 6 && rig.naks == 1 && rig.timeouts == 0, "it goes back to the lost one");
}

// Returns the time until the timer has found a loss whose NAK is lost too.
std::uint64_t lose_a_nak(Rig& rig) {
  const std::uint64_t start = rig.cycles;
  const std::uint64_t timeouts = rig.timeouts;
  rig.next_lost = rig.next_answers_lost = 1;
  rig.source = {{5000}};
  require(rig.run_until([&] { return rig.timeouts > timeouts; }), "it times out");
  return rig.cycles - start;
}

void lost_nak() {
  Rig rig{{}};
  const std::uint64_t wait = lose_a_nak(rig);
  require(wait > 120 * kMicrosecond && wait < 140 * kMicrosecond, "the first wait is 131 us");
  rig.source = {{0, 0, true}};
  rig.finish();
}

void slow_link() {
  Rig rig{{.timeout = 6}};
  rig.units_a_cycle = 1;
  rig.round_trip = 0;
  rig.source = {{16'000}};
  for (int pause = 0; pause < 10; ++pause) {
    rig.circuit["holds"].set(1);
    rig.run(100);
    const std::uint64_t sent = rig.sent_bytes;
    rig.run(1000);
    require(rig.sent_bytes == sent, "it begins no packet while it is held");
    rig.circuit["holds"].set(0);
    rig.run(10);
  }
  require(rig.sent_bytes > 9000 && rig.timeouts == 0, "no timer runs until an ACK is wanted");
}

void endless() {
  for (const unsigned timeout : {0, 23}) {
    Rig rig{{.timeout = timeout}};
    rig.units_a_cycle = 1U << 16U;
    rig.losses = 1000;
    rig.source = {{100}};
    rig.run(10'000);
    require(rig.timeouts >= 18 + 8, "early waits use up no retry");
    require(rig.is_high("has_failed") == (timeout != 0), "only a timeout of 0 never gives up");
  }
}

void slow_host() {
  // In units: a little more than the first wait, and 4 ms.
  for (const std::uint64_t round_trip : {40, 1000}) {
    Rig rig{{.slot_shift = 8}};
    rig.units_a_cycle = 1;
    rig.round_trip = round_trip;
    const auto trickle = [&](int chunks) {
      for (int i = 0; i < chunks; ++i, rig.run(rig.round_trip + 100)) rig.source = {{64}};
    };
    trickle(12);
    const std::uint64_t resent = rig.resent;
    require(resent > 0, "at first it repeats");
    trickle(200);
    require(rig.resent == resent, "it learns how slow the host is");
    rig.round_trip = 0;
    trickle(1100);
    require(lose_a_nak(rig) < 250, "and that it has become quick");
  }
}

// Each ACK comes while the repeat is still leaving.
void slow_both() {
  Rig rig{{}};
  rig.units_a_cycle = 1;
  rig.stalls = 70;
  rig.round_trip = 300;
  rig.source = {{kEndless}};
  rig.run(15'000);
  const std::uint64_t resent = rig.resent;
  rig.run(15'000);
  require(resent > 0 && rig.resent == resent, "the repeats stop");
}

void dead_host() {
  constexpr std::uint64_t kSecond = 244;
  for (const bool has_flags : {true, false}) {
    Rig rig{{.is_uc = true, .has_flags = has_flags}};
    rig.units_a_cycle = 1000;
    for (int second = 0; has_flags && second < 20; second += 4, rig.run(4 * kSecond)) rig.probe();
    require(!rig.is_high("has_failed"), "probes keep it going");
    rig.run((has_flags ? 2 : 12) * kSecond);
    require(rig.is_high("has_failed") == has_flags, "it gives up once they have stopped");
    require(rig.doubts == (has_flags ? 0 : 2), "it has a host that sends none asked");
  }
}

const std::map<std::string, void (*)()> kScenarios{
    {"drops", drops},         {"last_drop", last_drop}, {"untold_drop", untold_drop},
    {"full_ring", full_ring}, {"stalls", stalls},       {"one_loss", one_loss},
    {"lost_nak", lost_nak},   {"slow_link", slow_link}, {"endless", endless},
    {"slow_host", slow_host}, {"slow_both", slow_both}, {"dead_host", dead_host}};

class SenderAlone : public testing::Test {
 protected:
  void SetUp() override {
    SKIP_UNLESS(std::filesystem::exists(circuit_file("sender_512")), "Verilator is not installed");
    choose_mutant(0);
  }
  static void choose_mutant(int number) { setenv("MUTANT", std::to_string(number).c_str(), 1); }
};

TEST_F(SenderAlone, PassesEachScenario) {
  for (const auto& [name, scenario] : kScenarios) EXPECT_NO_THROW(scenario()) << name;
}

TEST_F(SenderAlone, TheScenariosCatchFaults) {
  std::ifstream list{MUTANTS "/scenarios"};
  int mutant = 0;
  for (std::string name; list >> name;) {
    choose_mutant(++mutant);
    EXPECT_THROW(kScenarios.at(name)(), std::runtime_error) << "mutant " << mutant;
  }
  EXPECT_GT(mutant, 0);
}

// It counts cycles, so it is the same on any machine.
TEST_F(SenderAlone, FillsALinkOf100GigabitsWithARoundTripOf10Microseconds) {
  struct Case {
    Mtu mtu;
    unsigned losses;
    bool acks_each_packet;
    std::uint64_t microseconds;
    double least;
  };
  for (const Case& each : {Case{Mtu::k4096, 0, false, 200, 97}, Case{Mtu::k1024, 0, true, 200, 90},
                           Case{Mtu::k1024, 1, false, 2000, 75}}) {
    Rig rig{{.mtu = each.mtu}};
    rig.is_100g = true;
    rig.round_trip = 10 * kMicrosecond;
    rig.losses = each.losses;
    rig.acks_each_packet = each.acks_each_packet;
    rig.source = {{kEndless}};
    rig.run_until([&] { return rig.received > 0; });
    const auto [start, before] = std::pair{rig.cycles, rig.received};
    rig.run(each.microseconds * kMicrosecond);
    const std::uint64_t so_far = rig.received;
    rig.run_until([&] { return rig.received > so_far; });
    const double gigabits = static_cast<double>(rig.received - before) * 8 * 0.322266 /
                            static_cast<double>(rig.cycles - start);
    std::cout << gigabits << " Gb/s\n";
    EXPECT_GE(gigabits, each.least);
  }
}

}  // namespace
}  // namespace fpgacm::board
