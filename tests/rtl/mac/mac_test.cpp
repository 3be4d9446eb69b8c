// The modules next to the MAC: what the ingress keeps, what the padder adds, and the pacer's rate.
// Each check throws, so that it can also show a mutant to be caught.
#include <algorithm>
#include <array>
#include <bit>
#include <cstdlib>
#include <stdexcept>

#include "mad/frame.hpp"
#include "rtl/circuits.hpp"
#include "support/contents.hpp"

namespace fpgacm::board {
namespace {

void insist(bool holds, const char* otherwise) {
  if (!holds) throw std::runtime_error(otherwise);
}

/// A MAC that never waits, and leaves no cycle between frames.
class Wire {
 public:
  enum Fate : std::uint8_t { kArrived, kBad, kNotOurs, kTooLong, kNoRoom };

  explicit Wire(unsigned form) : lanes_(std::size_t{1} << (3 * form)), has_vlan_(form == 1) {
    circuit_["form"].set(form);
    circuit_["p_tready"].set(1);
    circuit_.reset();
  }

  /// With the board's VLAN, or else with a priority or no tag.
  Buffer roce(std::uint8_t opcode, std::size_t size = 0, std::uint8_t syndrome = 0) {
    const Buffer payload = dice.bytes(size);
    const mad::Packet packet{
        .path = {.local_gid = Gid::from_ipv4(0xc000'0201),
                 .remote_gid = Gid::from_ipv4(0xc000'0207),
                 .hop_limit = 64},
        .bth = {.opcode = opcode, .destination_qp = Qpn{0x100}, .psn = Psn{++psn_}},
        .aeth = {syndrome, 0},
        .payload = payload};
    Buffer frame(mad::kMaxFrameSize);
    frame.resize(mad::encode_frame({.link = mad::Link::kRoceV2}, packet, frame)->size());
    frame.insert(frame.begin(), {2, 0, 0, 0, 0, 7, 2, 0, 0, 0, 0, 1, 8, 0});
    return in_vlan(frame);
  }
  Buffer in_vlan(Buffer frame) {
    if (!has_vlan_ && dice.chance(50)) return frame;
    frame.insert(frame.begin() + 12,
                 {0x81, 0, 0x60, has_vlan_ ? std::uint8_t{100} : std::uint8_t{0}});
    return frame;
  }

  void send(const Buffer& frame, bool is_bad = false) {
    for (std::size_t at = 0; at < frame.size(); at += lanes_) {
      const std::size_t size = std::min(lanes_, frame.size() - at);
      std::ranges::fill(in_.data.bytes, 0xee);
      std::copy_n(&frame[at], size, in_.data.bytes.begin());
      in_.keep.set(~0ULL >> (64 - size));
      in_.last.set(at + size == frame.size() ? 1 : 0);
      in_.user.set(is_bad && at == 0 ? 1 : 0);
      in_.valid.set(1);
      run(1);
      for (int waited = 0; heeds_ready && !was_ready_; ++waited) {
        insist(waited < 1000, "the padder is stuck");
        run(1);
      }
    }
    in_.valid.set(0);
  }

  void run(std::size_t cycles) {
    for (std::size_t i = 0; i < cycles; ++i) {
      kept.drive(dice.chance(stalls));
      padded_.ready.set(dice.chance(stalls) ? 0 : 1);
      circuit_.settle();
      kept.sample();
      was_ready_ = static_cast<bool>(in_.ready);
      if (heeds_ready && padded_.moves()) take_padded();
      for (std::size_t fate = 0; fate < fates.size(); ++fate)
        fates.at(fate) += fate_.get() >> fate & 1U;
      circuit_.clock();
    }
  }

  Dice dice{1};
  unsigned stalls = 0;
  bool heeds_ready = false;
  std::array<std::size_t, 5> fates{};
  std::vector<Buffer> padded{{}};

 private:
  void take_padded() {
    const auto data = padded_.data.bytes.first(std::popcount(padded_.keep.get()));
    padded.back().insert(padded.back().end(), data.begin(), data.end());
    if (padded_.last) padded.emplace_back();
  }

  const std::size_t lanes_;
  const bool has_vlan_;
  Circuit circuit_{circuit_file("mac")};
  const StreamPins in_{circuit_, "s"};
  const StreamPins padded_{circuit_, "p"};
  const Pin fate_ = circuit_["fate"];
  std::uint32_t psn_ = 0;
  bool was_ready_ = false;

 public:
  StreamOut kept{circuit_, "m"};
};

constexpr std::uint8_t kSend = 0x04;
constexpr std::uint8_t kCredit = 0x05;
constexpr std::uint8_t kAck = 0x11;

Buffer arp_for(std::uint8_t host) {
  Buffer frame{0xff, 0xff, 0xff, 0xff, 0xff, 0xff, 2, 0, 0, 0, 0, 1, 8, 6, 0, 1, 8, 0, 6, 4, 0, 1};
  frame.resize(38);
  frame.insert(frame.end(), {192, 0, 2, host});
  frame.resize(60);
  return frame;
}

void others_frames_cost_no_time(unsigned form) {
  Wire wire{form};
  std::vector<Buffer> others{wire.in_vlan(arp_for(8)), wire.dice.bytes(9000)};
  // The MAC address, the EtherType, the protocol, the IP address, the port and the QPN.
  for (const std::size_t at : {0, 5, 12, 23, 30, 33, 37, 47, 48}) {
    Buffer& frame = others.emplace_back(wire.roce(kSend, 4000));
    frame.at(at + (at >= 12 && frame[12] == 0x81 ? 4 : 0)) ^= 0x20U;
  }
  Buffer& of_no_vlan = others.emplace_back(arp_for(7));
  if (form != 1) of_no_vlan.insert(of_no_vlan.begin() + 12, {0x81, 0, 0, 100});
  for (const Buffer& other : others) {
    const Buffer ours = wire.dice.chance(50) ? wire.roce(kAck) : wire.in_vlan(arp_for(7));
    wire.send(other);
    wire.send(ours);
    wire.run(ours.size() + 12);
    insist(wire.kept.frames.size() == 1 && wire.kept.frames[0].bytes == ours, "ours was delayed");
    wire.kept.frames.clear();
  }
  insist(wire.fates[Wire::kNotOurs] == others.size(), "they were not counted");
}

void bad_and_long_frames_are_dropped(unsigned form) {
  Wire wire{form};
  wire.send(wire.roce(kSend, 200), /*is_bad=*/true);
  Buffer jumbo = wire.roce(kSend, 4096);
  jumbo.resize(9000);
  wire.send(jumbo);
  Buffer ping = wire.roce(kSend, 2048);
  ping.at(ping[12] == 0x81 ? 27 : 23) = 1;
  wire.send(ping);
  wire.send(wire.roce(kSend, 4096));
  wire.run(4300);
  insist(wire.fates == std::array<std::size_t, 5>{4, 1, 0, 2, 0}, "the fates are wrong");
  insist(wire.kept.frames.size() == 1, "the longest packet was not kept");
}

// At 100 Gb/s and an MTU of 1024, one comes every 28 cycles, and takes 62 to read.
void an_ack_for_each_packet_hides_no_credit_or_nak() {
  Wire wire{2};
  std::vector<Buffer> needed;
  Buffer last_ack;
  for (int i = 0; i < 1000; ++i) {
    wire.send(last_ack = wire.roce(kAck));
    if (i % 16 == 0) wire.send(needed.emplace_back(wire.roce(kCredit)));
    if (i % 50 == 0) wire.send(needed.emplace_back(wire.roce(kAck, 0, 0x60)));
    wire.run(26);
  }
  wire.run(300);
  needed.push_back(last_ack);
  auto next = needed.begin();
  for (const Frame& frame : wire.kept.frames)
    next += next != needed.end() && frame.bytes == *next ? 1 : 0;
  insist(next == needed.end() && wire.fates[Wire::kNoRoom] == 0, "one of them was lost");
}

void a_full_fifo_drops_whole_frames(unsigned form) {
  Wire wire{form};
  std::vector<Buffer> sent;
  wire.stalls = 100;
  for (int i = 0; i < 12; ++i) wire.send(sent.emplace_back(wire.roce(kSend, 1024)));
  wire.run(10);
  const std::size_t refused = wire.fates[Wire::kNoRoom];
  for (int i = 0; i < 15; ++i) wire.send(sent.emplace_back(wire.roce(kCredit)));
  wire.run(10);
  insist(refused > 0 && wire.fates[Wire::kNoRoom] == refused, "long frames left no room");
  for (int i = 0; i < 300; ++i) wire.send(sent.emplace_back(wire.dice.bytes(1)));
  wire.stalls = 60;
  for (int i = 0; i < 60; ++i) {
    wire.send(sent.emplace_back(wire.roce(kSend, wire.dice.below(1000))));
    wire.run(wire.dice.below(form == 0 ? 1 : 600));
  }
  wire.stalls = 0;
  wire.run(9000);
  auto next = sent.begin();
  for (const Frame& frame : wire.kept.frames) {
    next = std::find(next, sent.end(), frame.bytes);
    insist(next++ != sent.end(), "a frame came out that did not go in");
  }
  insist(wire.kept.frames.size() + wire.fates[Wire::kNoRoom] == sent.size(), "one went uncounted");
}

void short_frames_are_padded_with_zeros(unsigned form) {
  Wire wire{form};
  wire.heeds_ready = true;
  wire.stalls = 30;
  std::vector<Buffer> expected;
  for (std::size_t size = 42; size < 135; ++size) {
    wire.send(expected.emplace_back(wire.dice.bytes(size)));
    expected.back().resize(std::max<std::size_t>(size, 60));
  }
  expected.emplace_back();
  insist(wire.padded == expected, "the frames are not padded");
}

/// A sender on a link of 20 Gb/s, with 64 cycles to a unit of time.
class Paced {
 public:
  Paced() {
    circuit_["form"].set(3);
    circuit_["sent_bytes"].set(1000);
    circuit_.reset();
  }

  /// In Gb/s, on the wire.
  double rate_over(unsigned units, bool has_data = true) {
    unsigned packets = 0;
    for (unsigned i = 0; i < units * 64; ++i) {
      now_.set(++cycles_ / 64);
      const bool sends = has_data && cycles_ % 6 == 0 && !holds_;
      sent_.set(sends ? 1 : 0);
      packets += sends ? 1 : 0;
      circuit_.settle();
      circuit_.clock();
      congested_.set(0);
    }
    return packets * 1024.0 * 8 / (units * 4096.0);
  }
  void notify() const { congested_.set(1); }

 private:
  Circuit circuit_{circuit_file("mac")};
  const Pin now_ = circuit_["now"], sent_ = circuit_["sent"], holds_ = circuit_["holds"];
  const Pin congested_ = circuit_["congested"];
  unsigned cycles_ = 0;
};

bool is_near(double rate, double expected) { return std::abs(rate - expected) < 0.05 * expected; }

void the_rate_is_limited_even_after_a_pause() {
  Paced paced;
  insist(is_near(paced.rate_over(200), 10), "the limit is not kept");
  paced.rate_over(200, /*has_data=*/false);
  insist(is_near(paced.rate_over(50), 10), "a pause earned a burst");
}

// A period is 16 units.
void notifications_cut_the_rate_and_it_recovers() {
  Paced paced;
  paced.rate_over(20);
  paced.notify();
  paced.rate_over(1);
  insist(is_near(paced.rate_over(14), 5.2), "the first did not halve it");
  paced.rate_over(2);
  insist(is_near(paced.rate_over(14), 7.6), "it did not climb halfway back");
  for (int i = 0; i < 30; ++i) {
    paced.notify();
    paced.rate_over(12);
  }
  const double least = paced.rate_over(80);
  insist(least > 0 && least < 0.06, "steady congestion did not bring it to its least");
  paced.rate_over(16 * 50);
  insist(is_near(paced.rate_over(16 * 40), 10), "it did not recover");
  paced.notify();
  insist(paced.rate_over(15) > 9.3, "a lone notification after a long calm cut it deeply");
}

void check_all() {
  for (const unsigned form : {2, 1, 0}) {
    others_frames_cost_no_time(form);
    bad_and_long_frames_are_dropped(form);
    short_frames_are_padded_with_zeros(form);
    a_full_fifo_drops_whole_frames(form);
    if (form != 2) continue;
    an_ack_for_each_packet_hides_no_credit_or_nak();
    the_rate_is_limited_even_after_a_pause();
    notifications_cut_the_rate_and_it_recovers();
  }
}

class Mac : public testing::Test {
 protected:
  void SetUp() override {
    SKIP_UNLESS(std::filesystem::exists(circuit_file("mac")), "Verilator is not installed");
  }
};

TEST_F(Mac, PassesEachCheck) {
  setenv("MUTANT", "0", 1);
  EXPECT_NO_THROW(check_all());
}

TEST_F(Mac, EachFaultInItsLogicIsCaught) {
  const int faults = std::stoi(test::contents_of(MUTANTS "/count"));
  ASSERT_GT(faults, 10);
  for (int mutant = 1; mutant <= faults; ++mutant) {
    setenv("MUTANT", std::to_string(mutant).c_str(), 1);
    EXPECT_THROW(check_all(), std::runtime_error) << mutant;
  }
}

}  // namespace
}  // namespace fpgacm::board
