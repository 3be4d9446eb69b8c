// Traffic as capture points of every kind would show it. A failure names its seed.
#include <gmock/gmock.h>

#include <cstdlib>
#include <map>

#include "text/format.hpp"
#include "tools/evidence/capture.hpp"
#include "tools/explain/transfer.hpp"

namespace fpgacm::test {
namespace {

using testing::IsEmpty;
using testing::PrintToString;

std::uint64_t rounds() {
  const char* more = std::getenv("FPGACM_CAPTURE_ROUNDS");
  return more != nullptr ? std::stoull(more) : 12;
}

Scene scene_of(std::uint64_t seed) {
  return {static_cast<Network>(seed % 3), seed / 3 % 2 == 0, seed};
}

void expect_healthy(Capture capture, std::uint64_t seed) {
  mad::Random random{seed};
  const std::string done = capture.alter(random, Harm::kMisses);
  const Verdict verdict = capture.explained();
  EXPECT_THAT(verdict.faults(), IsEmpty())
      << "seed " << seed << ": " << done << PrintToString(verdict.lines());
}

// Only a capture point that cuts or reorders frames takes evidence away. One that misses them may
// leave no sign of a fault, nor of what it has missed.
void expect_cause(Capture capture, const std::vector<std::string>& causes, std::uint64_t seed) {
  mad::Random random{seed};
  const std::string done =
      capture.alter(random, seed % 2 == 0 ? Harm::kCutsAndReorders : Harm::kNone);
  const Verdict verdict = capture.explained();
  const bool is_spoiled =
      std::ranges::any_of(std::array{"cut", "snap", "late", "swaps"},
                          [&](const char* name) { return done.find(name) != std::string::npos; });
  EXPECT_TRUE(std::ranges::includes(verdict.faults(), causes) ||
              (is_spoiled && verdict.admits_limits()))
      << "seed " << seed << ": " << done << PrintToString(causes) << " became "
      << PrintToString(verdict.lines());
}

TEST(ThroughAnyCapturePoint, SamplesKeepTheirVerdicts) {
  std::uint64_t seed = 0;
  std::array<int, 2> healthy_and_faulty{};
  for (const char* folder : {"tests/samples/faults", "tests/samples/linux"}) {
    for (const auto& file : traces_in(source_root() / folder)) {
      SCOPED_TRACE(file.filename());
      const Capture capture{file};
      const std::vector<std::string> causes = capture.explained().faults();
      ++healthy_and_faulty.at(causes.empty() ? 0 : 1);
      for (std::uint64_t round = 0; round < rounds(); ++round, ++seed)
        causes.empty() ? expect_healthy(capture, seed) : expect_cause(capture, causes, seed);
    }
  }
  EXPECT_THAT(healthy_and_faulty, testing::Each(testing::Ge(28)));
}

std::optional<EditedTrace> healthy_transfer(std::uint64_t seed) {
  mad::Random random{~seed};
  Scene scene = scene_of(seed);
  const bool is_uc = !scene.has_handshake && random.next() % 3 == 0;
  scene.lost_in_100 = is_uc ? 0 : static_cast<unsigned>(random.next() % 3) * 4;
  scene.missed_in_100 = random.next() % 3 == 0 ? 5 : 0;
  std::vector<std::size_t> sizes(8);
  for (std::size_t& size : sizes) size = random.next() % (random.next() % 2 == 0 ? 300 : 7000);
  EditedTrace trace = Transfer{scene, sizes}.run();
  auto& packets = trace.packets;
  // So many losses of one packet are a fault, if the capture ends there.
  std::map<std::uint32_t, unsigned> sends;
  for (const EditedPacket& each : packets) {
    if (each.packet.bth.opcode <= 0x0a &&
        ++sends[each.packet.bth.psn.value] == trace::Flow::kManySends)
      return std::nullopt;
  }
  if (is_uc || (!scene.has_handshake && random.next() % 5 == 0))
    std::erase_if(packets, [](const EditedPacket& each) { return each.packet.bth.opcode == 0x11; });
  for (EditedPacket& each : packets) each.packet.bth.opcode |= is_uc ? 0x20U : 0U;
  if (random.next() % 4 == 0) packets.resize(4 + random.next() % (packets.size() - 3));
  if (random.next() % 4 == 0) packets.erase(packets.begin(), packets.begin() + 3);
  return trace;
}

TEST(ThroughAnyCapturePoint, HealthyTransfersHaveNoFault) {
  std::uint64_t tried = 0;
  for (std::uint64_t seed = 0; seed < 30 * rounds(); ++seed) {
    const auto trace = healthy_transfer(seed);
    if (trace) expect_healthy(Capture{*trace}, seed);
    tried += trace ? 1 : 0;
  }
  EXPECT_GT(tried, 25 * rounds());
}

// The usual rounds do not reach these.
TEST(ThroughAnyCapturePoint, RareOrdersOfFramesChangeNoVerdict) {
  const auto sample = [](const char* name) {
    return Capture{source_root() / "tests/samples/faults" / name};
  };
  for (const std::uint64_t seed : {6543, 6552, 6708, 6758})
    expect_healthy(sample("healthy-reconnect.pcap"), seed);
  expect_healthy(sample("healthy-udp-checksums.pcap"), 9074);
  for (const std::uint64_t seed : {16806, 16936, 17050})
    expect_cause(sample("psn-byte-swapped.pcap"), {"byte_swapped_psn"}, seed);
  expect_healthy(Capture{healthy_transfer(9798).value()}, 9798);
}

TEST(ThroughAnyCapturePoint, FaultyTransfersKeepTheirCause) {
  using Made = std::pair<const char*, void (*)(Transfer&)>;
  // The requests are: ONLY; FIRST, MIDDLE, LAST; ONLY; FIRST, LAST; ONLY.
  const auto mistakes = std::to_array<Made>({
      {"wrong_rkey", [](Transfer& made) { made.requests[4].packet.reth.rkey = 0; }},
      {"opcode_order", [](Transfer& made) { made.requests[3].packet.bth.opcode = 0x06; }},
      {"data_below_mtu", [](Transfer& made) { made.requests[2].payload.resize(128); }},
      {"wrong_reth_length", [](Transfer& made) { made.requests[1].packet.reth.dma_length += 8; }},
      {"mtu_black_hole", [](Transfer& made) { made.longest_that_passes = 1400; }},
      {"wrong_ack_psn",
       [](Transfer& made) {
         made.change_answer = [](mad::Packet& answer) { answer.bth.psn.value ^= 0x40'0000U; };
       }},
  });
  std::uint64_t seed = 0;
  for (const auto& [cause, make] : mistakes) {
    for (std::uint64_t round = 0; round < 2 * rounds(); ++round, ++seed) {
      Transfer transfer{scene_of(seed), {40, 4600, 44, 2300, 48}};
      make(transfer);
      expect_cause(Capture{transfer.run()}, {cause}, seed);
    }
  }
}

}  // namespace
}  // namespace fpgacm::test
