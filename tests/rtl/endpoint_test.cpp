// fpgacm_endpoint, cycle by cycle, at each width that has logic of its own and on both links.
#include <algorithm>
#include <bit>
#include <tuple>

#include "mad/syndrome.hpp"
#include "rtl/host.hpp"
#include "text/format.hpp"

namespace fpgacm::board {
namespace {

class Endpoint : public Verilated, public testing::WithParamInterface<const char*> {
 protected:
  void SetUp() override {
    Verilated::SetUp();
    if (!IsSkipped() && !HasFatalFailure())
      host = std::make_unique<Host>(std::string{"endpoint_"} + GetParam(), 1);
  }

  void TearDown() override {
    const judge::Finding* fault = host ? host->found.first_fault() : nullptr;
    EXPECT_EQ(fault == nullptr ? "" : fault->cause, "");
  }

  Buffer start(const Offer& offer, std::size_t size) const {
    EXPECT_TRUE(host->connect(offer));
    Buffer data = host->dice.bytes(size);
    host->source.frames.push_back({data});
    return data;
  }

  void expect_whole_stream(const Offer& offer, std::size_t size) const {
    const Buffer data = start(offer, size);
    ASSERT_TRUE(host->run_until([&] { return host->has_ended; }))
        << host->received.size() << " of " << size;
    EXPECT_TRUE(host->received == data) << size;
    const Pin delivered = host->board["delivered"];
    EXPECT_TRUE(host->run_until([&] { return static_cast<bool>(delivered); }));
    host->disconnect();
  }

  [[nodiscard]] Offer any_offer() const {
    return {.mtu = static_cast<Mtu>(1 + host->dice.below(5)),
            .slot_shift = static_cast<std::uint8_t>(8 + host->dice.below(9)),
            .slots = 8 + host->dice.below(5),
            .takes_flags = host->dice.chance(50)};
  }

  [[nodiscard]] bool gives_up() const {
    return host->run_until([&] { return host->last<mad::Dreq>().has_value(); }) &&
           (*host)["connected"] == 0;
  }

  std::unique_ptr<Host> host;
};

TEST_P(Endpoint, SendsAStreamOfAnyLength) {
  for (const std::size_t size :
       {1, 2, 3, 4, 5, 6, 7, 10, 58, 63, 64, 65, 1023, 1024, 1025, 8191, 8192, 8193})
    expect_whole_stream({}, size);
  for (const std::size_t size : {1, 64, 959, 960, 961, 8128, 8129}) {
    expect_whole_stream({.type = QpType::kUc, .takes_flags = size % 2 == 0}, size);
    expect_whole_stream({.takes_flags = size % 2 == 0, .free_running = true}, size);
  }
  EXPECT_EQ((*host)["packets_resent"], 0U);
  EXPECT_EQ((*host)["connections"], 32U);
  EXPECT_EQ(host->tx.gaps, 0U);
}

TEST_P(Endpoint, LosesNothingToLossStallsOrAHostThatIsNotReady) {
  host->losses = 4;
  host->not_ready = 5;
  for (int round = 0; round < 8; ++round) {
    host->stalls = host->dice.one_of({0, 30});
    host->source_pauses = host->dice.one_of({0, 50});
    expect_whole_stream(any_offer(), 40'000 + host->dice.below(40'000));
  }
  EXPECT_GT((*host)["packets_resent"], 20U);
  EXPECT_EQ(host->tx.gaps, 0U);
}

TEST_P(Endpoint, WaitsForCredit) {
  host->gives_credit = false;
  start({.slot_shift = 8, .slots = 11, .takes_flags = false}, 20'000);
  host->run(100'000);
  EXPECT_EQ(host->held_chunks(), 11U);
  EXPECT_EQ((*host)["connected"], 1U);
}

TEST_P(Endpoint, AnnouncesFlagsOnlyToAHostThatTakesThem) {
  // Bytes 7 and 24 to 27 of its record.
  for (const auto& [offer, bits, flags] : {
           std::tuple{Offer{.slot_shift = 20}, "2e", "00030001"},
           {Offer{.slot_shift = 9}, "29", "00030001"},
           {Offer{.slot_shift = 9, .free_running = true}, "a9", "00030000"},
           {Offer{.type = QpType::kUc, .slot_shift = 20}, "ae", "00030000"},
           {Offer{.slot_shift = 20, .takes_flags = false}, "00", "00000000"},
           {Offer{.type = QpType::kUc, .takes_flags = false}, "80", "00000000"},
       }) {
    ASSERT_TRUE(host->connect(offer));
    const mad::Rep rep = *host->last<mad::Rep>();
    EXPECT_EQ(text::hex(text::without_trailing_zeros(Bytes{rep.private_data}.subspan(28))), "");
    EXPECT_EQ(text::hex(Bytes{rep.private_data}.first(28)),
              fmt::format("00004652010102{}0000000000000000ffffffffffffffff{}", bits, flags));
    host->disconnect();
  }
}

// The source pauses, so the chunks are short and of many lengths.
TEST_P(Endpoint, AStalledRingIsNineTenthsData) {
  host->gives_credit = false;
  host->source_pauses = 60;
  const std::size_t lanes = host->board["s_tdata"].bytes.size();
  const auto shift = static_cast<std::uint8_t>(std::bit_width(lanes) + 7);
  const Buffer data = start({.slot_shift = shift, .slots = 64}, std::size_t{4 * 64} << shift);
  for (int stall = 0; stall < 3; ++stall) {
    ASSERT_TRUE(host->run_until([&] { return host->is_full(); }));
    host->run(5000);
    EXPECT_GT(host->held_chunks(), 2U * 64);
    EXPECT_GE(host->held_bytes() * 10, host->ring_size() * 9);
    host->give_back(host->held_chunks() * 2 / 3);
  }
  EXPECT_TRUE(std::equal(host->received.begin(), host->received.end(), data.begin()));
}

TEST_P(Endpoint, GoesBackAcrossTheEndOfARingThatIsKeptFull) {
  host->gives_credit = false;
  host->losses = host->not_ready = 10;
  host->source_pauses = 60;
  const std::size_t lanes = host->board["s_tdata"].bytes.size();
  const auto shift = static_cast<std::uint8_t>(std::bit_width(lanes) + 7);
  for (const bool takes_flags : {true, false}) {
    const Offer offer{.mtu = lanes < 64 ? Mtu::k256 : Mtu::k2048,
                      .slot_shift = shift,
                      .slots = 8,
                      .takes_flags = takes_flags};
    const Buffer data = start(offer, (std::size_t{takes_flags ? 50U : 15U} << shift) + 3);
    while (!host->has_ended) {
      ASSERT_TRUE(host->run_until([&] { return host->has_ended || host->is_full(); }));
      host->run(1000);
      if (host->is_full()) host->give_back(1 + host->dice.below(host->held_chunks()));
    }
    EXPECT_TRUE(host->received == data);
    host->disconnect();
  }
  EXPECT_GT((*host)["packets_resent"], 50U);
}

TEST_P(Endpoint, OnUcItCutsTheRingByItsOwnChunksIfTheHostTakesFlags) {
  for (const bool takes_flags : {true, false}) {
    const Buffer data = start(
        {.type = QpType::kUc, .slot_shift = 15, .slots = 8, .takes_flags = takes_flags}, 400'000);
    ASSERT_TRUE(host->run_until([&] { return host->received.size() > 300'000; }));
    EXPECT_EQ(host->announcement.slot_shift, takes_flags ? 14 : 0);
    EXPECT_TRUE(std::equal(host->received.begin(), host->received.end(), data.begin()));
    host->disconnect();
  }
}

TEST_P(Endpoint, SendsWhatItHasWhenItsSourcePauses) {
  for (const QpType type : {QpType::kRc, QpType::kUc}) {
    host->source_pauses = 0;
    start({.type = type}, 4000);
    ASSERT_TRUE(host->run_until([&] { return static_cast<bool>(host->board["s_tready"]); }));
    host->run(5);
    host->source_pauses = 100;
    EXPECT_TRUE(host->run_until([&] { return !host->received.empty(); }, 500));
    host->disconnect();
  }
}

TEST_P(Endpoint, RunsFreeOnUc) {
  for (int round = 0; round < 4; ++round) {
    Offer offer = any_offer();
    offer.type = QpType::kUc;
    host->stalls = host->source_pauses = round * 10;
    const Buffer data = start(offer, 100'000);
    ASSERT_TRUE(host->run_until([&] { return host->received.size() > 50'000; }));
    if (round % 2 == 0) host->source_pauses = 100;
    host->board["disconnect"].set(1);
    host->run(1);
    host->board["disconnect"].set(0);
    ASSERT_TRUE(host->run_until([&] { return host->last<mad::Dreq>().has_value(); }));
    host->disconnect();
    EXPECT_TRUE(std::equal(host->received.begin(), host->received.end(), data.begin()));
  }
}

TEST_P(Endpoint, OnUcASlowSourceLeavesNoGapInAFrame) {
  for (const unsigned pauses : {20, 90}) {
    host->source_pauses = pauses;
    expect_whole_stream({.type = QpType::kUc, .mtu = Mtu::k4096}, 30'000);
  }
  EXPECT_EQ(host->tx.gaps, 0U);
}

TEST_P(Endpoint, AnswersAProbeAndSaysWhetherAStopCameFirst) {
  host->gives_credit = false;  // So on RC it has chunks that it may not send.
  for (const Offer& offer :
       {Offer{.slot_shift = 9}, Offer{.free_running = true}, Offer{.type = QpType::kUc}}) {
    start(offer, 1'000'000);
    host->run(10'000);
    for (const bool stops : {false, true}) {
      if (stops) host->give_back(0);
      host->probe();
      ASSERT_TRUE(host->run_until([&] { return !host->reports.empty(); }, 100'000));
      EXPECT_GT(host->reports[0].offset, 0U);
      EXPECT_EQ(host->reports[0].saw_stop, stops);
      host->reports.clear();
    }
    EXPECT_EQ(host->lost_bytes, 0U);
    host->disconnect();
  }
}

TEST_P(Endpoint, OnUcItLetsGoOfAHostThatHasDied) {
  const auto pass_a_quarter_second = [&] {
    host->cycles += 60'000;
    host->run(1500);
  };
  for (const bool takes_flags : {true, false}) {
    ASSERT_TRUE(host->connect({.type = QpType::kUc, .takes_flags = takes_flags}));
    for (int quarter = 0; quarter < 48; ++quarter, pass_a_quarter_second()) {
      if (takes_flags) host->probe();
      if (!takes_flags) host->confirm();
    }
    EXPECT_EQ((*host)["streaming"], 1U);
    for (int quarter = 0; quarter < 32; ++quarter) pass_a_quarter_second();
    EXPECT_TRUE(host->last<mad::Dreq>());
    EXPECT_EQ((*host)["connected"], 0U);
  }
}

TEST_P(Endpoint, WaitsOutAnRnrNakThoughASequenceNakFollows) {
  host->losses = 100;
  start({.retries = 2}, 100);
  ASSERT_TRUE(host->run_until([&] { return (*host)["packets_out"] == 2; }));
  host->losses = 0;
  host->answer(mad::syndrome::kRnr + 24, host->expected());  // 41 ms, or 10,000 cycles.
  host->answer(mad::syndrome::kSequence, host->expected());
  host->losses = 100;
  host->run(10'000);
  EXPECT_EQ((*host)["packets_resent"], 0U);
  for (int nak = 0; nak < 3; ++nak) {
    const std::uint64_t resent = (*host)["packets_resent"];
    ASSERT_TRUE(host->run_until([&] { return (*host)["packets_resent"] > resent + 1; }, 10'000));
    host->losses = 0;
    host->answer(mad::syndrome::kSequence, host->expected());
    host->losses = 100;
  }
  EXPECT_TRUE(host->run_until([&] { return host->last<mad::Dreq>().has_value(); }, 3000));
}

TEST_P(Endpoint, OnlyTheFirstPsnStandsForTheRtuAndOnlyAnEmptyWriteIsTaken) {
  ASSERT_TRUE(host->connect({.confirms = false}));
  const mad::Rep rep = *host->last<mad::Rep>();
  const auto write = [&](std::uint32_t ahead, std::uint32_t length) {
    host->send({.bth = {.opcode = 0x0a,
                        .destination_qp = rep.local_qpn,
                        .psn = Psn{(rep.starting_psn.value + ahead) & Psn::kMax}},
                .reth = {.dma_length = length}});
    host->run(2000);
  };
  write(777, 0);
  EXPECT_EQ((*host)["connected"] + host->other_frames.size(), 0U);
  write(0, 0);
  EXPECT_EQ((*host)["connected"], 1U);
  write(1, 4096);
  ASSERT_EQ(host->other_frames.size(), 2U);
  EXPECT_EQ(host->other_frames[0].end()[-8], mad::syndrome::kAck);
  EXPECT_EQ(host->other_frames[1].end()[-8], mad::syndrome::kAccess);
}

TEST_P(Endpoint, GivesUpOnAHostThatIsSilentOrRefusesItsData) {
  host->losses = 100;
  start({.retries = 2}, 100);
  EXPECT_TRUE(gives_up());
  EXPECT_EQ((*host)["packets_resent"], 2U * 3);  // Once early, and twice by the host's own timeout.

  host->losses = 0;
  host->not_ready = 100;
  start({.retries = 3}, 100);
  EXPECT_TRUE(gives_up());
  host->not_ready = 0;
  expect_whole_stream({}, 100);
}

TEST_P(Endpoint, RefusesARingThatItCannotUse) {
  for (const Offer& offer : {Offer{.slot_shift = 7}, Offer{.slots = 7}, Offer{.stream_version = 0},
                             Offer{.slot_shift = 30, .slots = 256}, Offer{.type = QpType::kXrc}}) {
    EXPECT_FALSE(host->connect(offer));
  }
  expect_whole_stream({.slot_shift = 30, .slots = 255}, 40'000);
  expect_whole_stream({.slot_shift = 30, .slots = 255, .takes_flags = false}, 40'000);
}

TEST_P(Endpoint, TellsAHostOfVersion1ToUpgrade) {
  for (const Offer& offer : {Offer{.slot_shift = 0, .slots = 4096, .stream_version = 0},
                             Offer{.stream_version = 1}, Offer{.slots = 7}}) {
    ASSERT_FALSE(host->connect(offer));
    const mad::Rej rej = *host->last<mad::Rej>();
    const Bytes words = text::without_trailing_zeros(rej.private_data);
    EXPECT_EQ(std::string(words.begin(), words.end()),
              offer.stream_version < 2 ? "upgrade to fpgacm 0.2 or later" : "");
  }
}

TEST_P(Endpoint, DisconnectsWhenItsUserSays) {
  start({}, 1'000'000);
  ASSERT_TRUE(host->run_until([&] { return !host->received.empty(); }));
  host->board["disconnect"].set(1);
  host->run(1);
  host->board["disconnect"].set(0);
  EXPECT_TRUE(host->run_until([&] { return host->last<mad::Dreq>().has_value(); }, 20'000));
  EXPECT_EQ((*host)["streaming"], 0U);
}

TEST_P(Endpoint, CountsEachBadFrameAndGoesOn) {
  const auto drops = [&] {
    return (*host)["dropped_malformed"] + (*host)["dropped_bad_crc"] + (*host)["dropped_not_ours"];
  };
  const mad::Datagram datagram;
  const Buffer sound = host->frame_of(mad::packet_of(datagram));
  for (std::size_t count = 1; count <= 300; ++count) {
    Buffer frame = sound;
    if (count % 3 == 0) frame.resize(1 + host->dice.below(frame.size() - 3));
    if (count % 3 == 1) frame.at(frame.size() - 3 - host->dice.below(270)) ^= 0x10U;
    if (count % 3 == 2) frame = host->dice.bytes(host->dice.one_of({1, 14, 60, 300, 2049, 9000}));
    host->rx.frames.push_back({frame});
    ASSERT_TRUE(host->run_until([&] { return host->rx.frames.empty(); }, 10'000));
    host->run(100 + frame.size());
    ASSERT_EQ(drops(), count) << text::hex(frame);
  }
  EXPECT_GT((*host)["dropped_bad_crc"], 90U);
  EXPECT_EQ((*host)["frames_in"], 300U);
  EXPECT_EQ(host->tx.beats, 0U);
  expect_whole_stream({}, 5000);
}

TEST_P(Endpoint, IsWholeAfterAResetAtAnyCycle) {
  for (int round = 0; round < 25; ++round) {
    start(any_offer(), 30'000);
    host->run(host->dice.below(4000));
    host->reset();
    EXPECT_EQ((*host)["connected"], 0U);
    expect_whole_stream({}, 3000);
  }
}

INSTANTIATE_TEST_SUITE_P(Widths, Endpoint, testing::Values("8", "64", "512", "32_infiniband"));

using Sender = Verilated;

// It counts cycles, so it is the same on any machine. scripts/rtl shows what it prints.
TEST_F(Sender, KeepsTheBusFull) {
  for (const int width : {64, 512}) {
    for (const QpType type : {QpType::kRc, QpType::kUc}) {
      Host host{fmt::format("endpoint_{}", width), 1};
      ASSERT_TRUE(host.connect({.type = type, .mtu = Mtu::k4096, .slot_shift = 16}));
      host.source.frames.push_back({Buffer(1'200'000)});
      ASSERT_TRUE(host.run_until([&] { return host.received.size() > 100'000; }));
      const auto [cycles, beats] = std::pair{host.cycles, host.tx.beats};
      ASSERT_TRUE(host.run_until([&] { return host.received.size() > 1'100'000; }));
      const double share =
          static_cast<double>(host.tx.beats - beats) / static_cast<double>(host.cycles - cycles);
      fmt::print("{} bits, {}: {:.1f}% of cycles carry a beat\n", width,
                 type == QpType::kRc ? "RC" : "UC", 100 * share);
      EXPECT_GE(share, 0.95);
    }
  }
}

}  // namespace
}  // namespace fpgacm::board
