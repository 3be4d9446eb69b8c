// What `explain` and `decode` make of registers, identities and frames. The records are written
// out as bytes, so that no field table can agree with itself.
#include <gmock/gmock.h>

#include "judge/fragments.hpp"
#include "text/format.hpp"
#include "text/parse.hpp"
#include "tools/explain/transfer.hpp"
#include "tools/trace/json_trace.hpp"
#include "tools/trace/printer.hpp"

namespace fpgacm::test {
namespace {

using namespace std::chrono_literals;
using testing::AllOf;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::Not;
using Data = std::vector<std::uint8_t>;

constexpr std::string_view kKey = "0000 464b 00000000 5ec2e75ec2e75ec2";
constexpr std::string_view kNoKey = "0000 464b 00000000 0000000000000000";
// A MiB with R_Key 0x77, READs of up to 4,096 bytes, and words of 4.
constexpr std::string_view kWindow =
    "0000 4652 01 00 00 00 0000000000000000 0000000000100000 00000077 0c 02 0000";
// Registers, a stream and RC; a name with an escape and an e acute; a window of 4,096 bytes.
constexpr std::string_view kIdentity =
    "4649 01 00 00000015 0002c90300a1b2c3 6164631b5b324ac3a9000000000000000000000000000000"
    "0000000000000000 00010203 01 00 0000 00000000000000000000ffffc0000201 0000000000001000";

void put(std::string_view hex, MutableBytes area) {
  std::string digits{hex};
  std::erase(digits, ' ');
  std::ranges::fill(area, 0);
  std::ranges::copy(*text::parse_hex_bytes(digits), area.begin());
}

std::vector<std::string> faults_of(const EditedTrace& trace) {
  std::vector<std::string> codes;
  for (const trace::Story& story : trace.stories()) {
    for (const trace::Finding& each : story.findings) {
      if (each.severity == trace::Severity::kFault) codes.emplace_back(each.code);
    }
  }
  return codes;
}

std::string told(const EditedTrace& trace) {
  std::string all;
  for (const trace::Story& story : trace.stories()) all += words_of(story) + '\n';
  return all + trace.words();
}

std::string decoded(const EditedTrace& trace, std::size_t frame, trace::Printer::Style style) {
  std::string out;
  trace::Printer{style}.print(trace.message(frame - 1), out);
  return out;
}

EditedTrace handshake() { return Transfer{{.has_handshake = true}, {8}}.run(); }

class Registers : public testing::Test {
 protected:
  static constexpr std::uint8_t kWriteFirst = 0x06;
  static constexpr std::uint8_t kWriteMiddle = 0x07;
  static constexpr std::uint8_t kWrite = 0x0a;
  static constexpr std::uint8_t kRead = 0x0c;
  static constexpr std::uint8_t kResponseFirst = 0x0d;
  static constexpr std::uint8_t kResponseLast = 0x0f;
  static constexpr std::uint8_t kResponse = 0x10;
  static constexpr std::uint8_t kAck = 0x11;

  Registers() {
    trace.keep({1, 2, 3});
    trace[1].edit<mad::Req>([](mad::Req& req) {
      req.service_id = kControlService;
      put(kKey, req.private_data);
    });
    trace[2].edit<mad::Rep>([](mad::Rep& rep) {
      rep.starting_psn = Psn{Psn::kMax};
      rep.responder_resources = 1;
      put(kWindow, rep.private_data);
    });
  }

  EditedPacket& add(EditedPacket each, std::uint32_t count, std::uint8_t opcode, Data payload) {
    each.time = trace.packets.back().time + 100us;
    each.packet.bth.psn = Psn{(Psn::kMax + count) & Psn::kMax};
    each.packet.bth.opcode = opcode;
    each.payload = std::move(payload);
    return trace.packets.emplace_back(std::move(each));
  }
  void ask(std::uint32_t count, std::uint8_t opcode, std::uint64_t address, std::uint32_t length) {
    const std::size_t size = opcode == kRead ? 0 : std::min<std::size_t>(length, Transfer::kMtu);
    add(from_host, count, opcode, Data(size)).packet.reth = {address, 0x77, length};
  }
  void answer(std::uint32_t count, std::uint8_t syndrome = 0x1f) {
    add(from_board, count, kAck, {}).packet.aeth.syndrome = syndrome;
  }
  void respond(std::uint32_t count, std::uint8_t opcode, Data bytes) {
    add(from_board, count, opcode, std::move(bytes)).packet.aeth.syndrome = 0x1f;
  }
  void reject(RejectReason reason, std::string_view data) {
    mad::Rej rej{{}, trace[1].as<mad::Req>().local_comm_id, mad::Rejected::kReq, 0, reason};
    put(data, rej.private_data);
    trace[2] = trace[2].with(rej);
    trace.keep({1, 2});
  }

  EditedTrace trace = handshake();
  const EditedPacket from_board = trace[4];
  const EditedPacket from_host = trace[5];
};

TEST_F(Registers, AHealthyRunShowsEachAccessAndNoKey) {
  ask(0, kWrite, 0x40, 8), answer(0);
  ask(1, kRead, 0x10, 4), respond(1, kResponse, {1, 2, 3, 4});
  ask(1, kRead, 0x10, 4), respond(1, kResponse, {1, 2, 3, 4});
  ask(2, kRead, 0x10, 4), respond(2, kResponse, {5, 6, 7, 8});
  ask(3, kWrite, 0, 0), answer(3);
  EXPECT_THAT(faults_of(trace), IsEmpty());
  EXPECT_THAT(told(trace),
              AllOf(HasSubstr("(registers)"), HasSubstr("WRITE  8 bytes at 0x40"),
                    HasSubstr("READ x3  4 bytes at 0x10"), HasSubstr("the REQ has a key"),
                    HasSubstr("1048576 bytes, in words of 4; a READ takes up to 4096"),
                    Not(HasSubstr("5ec2e7"))));
  EXPECT_THAT(decoded(trace, 1, trace::Printer::Style::kLine),
              AllOf(HasSubstr("(registers and identity)"), Not(HasSubstr("5ec2e7"))));
  EXPECT_THAT(decoded(trace, 2, trace::Printer::Style::kLine), HasSubstr(" window=1048576 "));
}

TEST_F(Registers, ARefusedAccessIsNamedWithItsAddress) {
  struct Case {
    std::uint8_t opcode;
    std::uint64_t address;
    std::uint32_t length;
    std::uint8_t nak;
    const char* code;
    const char* words;
  };
  for (const Case& each : std::to_array<Case>({
           {kRead, 0x100000, 4, 0x62, "outside_window", "READ of 4 bytes at 0x100000 lies outside"},
           {kWrite, 0xffffc, 8, 0x62, "outside_window", "at 0xffffc runs past the end"},
           {kWrite, ~std::uint64_t{3}, 8, 0x62, "outside_window", "at 0xfffffffffffffffc lies"},
           {kRead, 0x42, 4, 0x61, "misaligned_access", "READ of 4 bytes at 0x42"},
           {kRead, 0x40, 6, 0x61, "misaligned_access", "READ of 6 bytes at 0x40"},
           {kRead, 0x40, 4100, 0x61, "read_too_long", "READ of 4100 bytes at 0x40"},
           {kRead, 0x80, 4, 0x63, "bus_error", "READ of 4 bytes at 0x80"},
           {kRead, 0xffffc, 4, 0x62, "request_refused", "at 0xffffc"},
       })) {
    trace.keep({1, 2, 3});
    ask(0, each.opcode, each.address, each.length), answer(0, each.nak);
    EXPECT_THAT(faults_of(trace), ElementsAre(each.code, "fatal_nak")) << each.words;
    EXPECT_THAT(trace.words(), HasSubstr(each.words));
  }
}

TEST_F(Registers, WhatTheBoardTakesIsNoFault) {
  ask(0, kRead, 0x100002, 4), respond(0, kResponse, Data(4));
  EXPECT_THAT(faults_of(trace), IsEmpty());
}

TEST_F(Registers, ABusErrorDeepInATableHasItsAddress) {
  for (std::uint32_t count = 0; count <= 100; ++count) {
    ask(count, count == 0 ? kWriteFirst : kWriteMiddle, 0x1000, 0x80000);
    if (count > 0) trace.packets.back().packet.reth = {};
    answer(count, count == 100 ? 0x63 : 0x1f);
  }
  EXPECT_THAT(faults_of(trace), ElementsAre("bus_error", "fatal_nak"));
  EXPECT_THAT(trace.words(), HasSubstr("524288 bytes at 0x1000, in the packet for 0x33000"));
}

TEST_F(Registers, TheTailOfAReadMustComeAgainAsItWas) {
  Data tail(Transfer::kMtu, 7);
  ask(0, kRead, 0x1000, 4096);
  respond(0, kResponseFirst, Data(Transfer::kMtu)), respond(1, kResponseLast, tail);
  ask(1, kRead, 0x1800, 2048), respond(1, kResponse, tail);
  EXPECT_THAT(faults_of(trace), IsEmpty());
  ++trace.packets.back().payload[1000];
  EXPECT_THAT(faults_of(trace), ElementsAre("read_twice"));
  EXPECT_THAT(trace.words(),
              HasSubstr("READ at 0x1800 is answered with other bytes than in frame 6"));
}

TEST_F(Registers, AWrongKeyIsNamed) {
  reject(RejectReason::kConsumer, kNoKey);
  EXPECT_THAT(faults_of(trace), ElementsAre("wrong_key"));
  EXPECT_THAT(trace.words(), HasSubstr("the REQ has another"));
  trace[1].edit<mad::Req>([](mad::Req& req) { req.private_data = {}; });
  EXPECT_THAT(trace.words(), HasSubstr("the REQ has none"));
}

TEST_F(Registers, AKeyInARejIsAFaultAndIsNotPrinted) {
  reject(RejectReason::kConsumer, kKey);
  EXPECT_THAT(faults_of(trace), ElementsAre("key_disclosed", "wrong_key"));
  EXPECT_THAT(told(trace), Not(HasSubstr("5ec2e7")));
  reject(RejectReason::kConsumer, "5ec2e75ec2e75ec2");
  EXPECT_THAT(faults_of(trace), ElementsAre("rejected"));
  EXPECT_THAT(told(trace), Not(HasSubstr("5ec2e7")));
}

TEST_F(Registers, ABoardWithNoneIsNamed) {
  reject(RejectReason::kInvalidServiceId, "00");
  EXPECT_THAT(faults_of(trace), ElementsAre("no_registers"));
}

TEST_F(Registers, AMalformedWindowIsNamed) {
  const EditedPacket sound = trace[2];
  for (const auto& [at, byte, field] : {std::tuple{2, 0x52, "magic"},
                                        {4, 2, "version"},
                                        {5, 1, "kind"},
                                        {15, 4, "address"},
                                        {21, 0, "length"},
                                        {28, 1, "read_shift"},
                                        {28, 200, "read_shift"}}) {
    trace[2] = sound;
    trace[2].payload.at(60 + at) = static_cast<std::uint8_t>(byte);
    EXPECT_THAT(trace.findings(),
                testing::Contains(fmt::format("fault bad_window: frame 2, {}", field)));
  }
}

class Identities : public testing::Test {
 protected:
  Identities() { trace.packets.clear(); }

  void ask(std::uint32_t host, Duration pause = 1ms) {
    EditedPacket req = from_host.with(mad::SidrReq{CommId{host}, kDefaultPKey, kControlService});
    req.packet.path.local_gid.bytes[14] = static_cast<std::uint8_t>(3 + (host >> 8U));
    req.packet.path.local_gid.bytes[15] = static_cast<std::uint8_t>(host);
    req.time = now += pause;
    trace.packets.push_back(req);
  }
  void answer(std::string_view identity = kIdentity, mad::SidrStatus status = {}) {
    mad::SidrRep rep{.request_id = trace.packets.back().as<mad::SidrReq>().request_id,
                     .status = status,
                     .service_id = kControlService,
                     .qkey = QKey{1}};
    put(identity, rep.private_data);
    EditedPacket& reply = trace.packets.emplace_back(trace.packets.back().with(rep));
    reply.packet.path = reply.packet.path.reversed();
    reply.packet.path.hop_limit = 64;
  }

  EditedTrace trace = handshake();
  const EditedPacket from_host = trace[1];
  Time now{};
};

TEST_F(Identities, AreShownAndTheNameStaysText) {
  using enum trace::Printer::Style;
  ask(1), answer();
  EXPECT_THAT(trace.findings(), IsEmpty());
  for (const std::string& words :
       {told(trace), decoded(trace, 2, kLine), decoded(trace, 2, kFields)})
    EXPECT_THAT(words, AllOf(HasSubstr("'adc\\x1b[2J\u00e9'"), HasSubstr("0x0002c90300a1b2c3")));
  EXPECT_THAT(told(trace), HasSubstr("capabilities: registers stream rc; 1 stream"));
}

TEST_F(Identities, ComeBackFromJsonWhateverTheName) {
  ask(1), answer();
  for (const int byte : {0x00, 0x22, 0x41, 0x5c, 0xff}) {
    trace[2].payload.at(120 + 17) = static_cast<std::uint8_t>(byte);
    const std::string json = decoded(trace, 2, trace::Printer::Style::kJson);
    EXPECT_THAT(json, AllOf(HasSubstr(R"("identity":{)"), Not(HasSubstr("\x1b"))));
    mad::Mad mad{};
    const auto read = trace::parse_message(json, mad);
    ASSERT_TRUE(read) << read.error().cause;
    EXPECT_THAT(mad, testing::ElementsAreArray(trace[2].payload));
  }
}

TEST_F(Identities, AMalformedOneIsNamed) {
  ask(1), answer();
  const EditedPacket sound = trace[2];
  for (const auto& [at, byte, field] : {std::tuple{0, 0, "magic"},
                                        {2, 0, "version"},
                                        {7, 0x14, "window_size"},
                                        {78, 0, "window_size"},
                                        {7, 0x19, "capabilities"}}) {
    trace[2] = sound;
    trace[2].payload.at(120 + at) = static_cast<std::uint8_t>(byte);
    EXPECT_THAT(trace.findings(),
                ElementsAre(fmt::format("fault bad_identity: frame 2, {}", field)));
  }
}

TEST_F(Identities, SilenceAtTheOneAddressThatWasAskedIsAFault) {
  ask(1), answer();
  ask(2, 5s), ask(2, 250ms);
  EXPECT_THAT(faults_of(trace), ElementsAre("sidr_unanswered"));
}

TEST_F(Identities, ABoardThatARecorderAsksBeforeItsRtuNeedNotTell) {
  const EditedTrace whole = handshake();
  for (const bool refuses : {false, true}) {
    trace.packets = {whole.packets[0], whole.packets[1],
                     from_host.with(mad::SidrReq{CommId{1}, kDefaultPKey, kControlService})};
    if (refuses) answer("00", mad::SidrStatus::kUnknownService);
    trace.packets.push_back(whole.packets[2]);
    EXPECT_THAT(faults_of(trace), IsEmpty());
    EXPECT_THAT(told(trace), HasSubstr("need not tell who it is"));
  }
}

TEST_F(Identities, ASearchIsOneNoteBesideItsBoards) {
  for (std::uint32_t host = 1; host <= trace::Cases::kMaxOpen + 100; ++host) {
    ask(host);
    if (host == 1) answer("00", mad::SidrStatus::kUnknownService);
    if (host == 7) answer();
  }
  const std::vector<trace::Story> stories = trace.stories();
  ASSERT_EQ(stories.size(), 2U);
  EXPECT_TRUE(stories[0].identity);
  EXPECT_THAT(trace.findings(), ElementsAre("note no_board: frame 1"));
  EXPECT_EQ(stories[1].findings.at(0).count, trace::Cases::kMaxOpen + 99);
}

Data fragment(std::uint32_t number, std::uint32_t dropped, std::size_t length, bool is_last = true,
              unsigned shift = 3) {
  const auto padded = [&](std::size_t size) {
    return (size + (1U << shift) - 1) >> shift << shift;
  };
  Data bytes(padded(32) + padded(length));
  put(fmt::format("4646 0000 {:02x} {:02x} 0000 0000000000000000 {:08x} {:08x} 00000000 {:08x}",
                  is_last ? 0x80 : 0, shift, number, dropped, length),
      bytes);
  return bytes;
}

Data operator+(Data left, const Data& right) {
  left.insert(left.end(), right.begin(), right.end());
  return left;
}

EditedTrace stream_of(const std::vector<Data>& chunks, Scene scene = {}, bool runs_free = false) {
  std::vector<std::size_t> sizes;
  Data all;
  for (const Data& chunk : chunks) {
    const Data whole = Data(runs_free ? 64 : 0) + chunk;
    sizes.push_back(whole.size());
    all.insert(all.end(), whole.begin(), whole.end());
  }
  scene.has_handshake = true;
  Transfer transfer{scene, sizes};
  Bytes rest = all;
  for (EditedPacket& each : transfer.requests) {
    std::ranges::copy(rest.first(each.payload.size()), each.payload.begin());
    rest = rest.subspan(each.payload.size());
  }
  EditedTrace trace = transfer.run();
  trace[2].edit<mad::Rep>([&](mad::Rep& rep) {
    put(fmt::format("0000 4652 01 01 02 {} 0000000000000000 ffffffffffffffff 00000002",
                    runs_free ? "b0" : "30"),
        rep.private_data);
  });
  return trace;
}

TEST(Frames, AHealthyStreamHasNoFaultWhateverIsLostOrDropped) {
  for (std::uint64_t seed = 0; seed < 24; ++seed) {
    mad::Random random{seed};
    std::vector<Data> chunks(12);
    const auto shift = static_cast<unsigned>(3 + seed % 5);
    std::uint32_t number = 0;
    std::uint32_t dropped = 0;
    for (Data& chunk : chunks) {
      while (chunk.size() < 5000) {
        const std::uint32_t drops = random.next() % 8 == 0 ? random.next() % (1U << 30U) : 0;
        const std::size_t length = random.next() % 5 * (random.next() % 60);
        const bool is_last = length > 0 && random.next() % 4 != 0;
        chunk = chunk + fragment(number += drops, dropped += drops, length, is_last, shift);
        number += is_last ? 1 : 0;
      }
    }
    const auto loss = static_cast<unsigned>(seed % 3 * 4);
    const EditedTrace trace = stream_of(
        chunks, {.seed = seed, .lost_in_100 = loss, .missed_in_100 = loss}, seed % 2 == 0);
    EXPECT_THAT(faults_of(trace), IsEmpty()) << seed << trace.words();
    EXPECT_THAT(told(trace), HasSubstr("(frames)"));
  }
}

// A fuzzer of captures gets no further than the ICRC.
TEST(Frames, AnyHeadersInAnyPiecesAreFollowedSafely) {
  const Data sound = fragment(0, 0, 40) + fragment(1, 0, 0, false, 6) + fragment(1, 0, 9);
  mad::Octets<28> record{};
  put("0000 4652 01 01 02 30 0000000000000000 ffffffffffffffff 00000002", record);
  mad::Random random{1};
  judge::Findings found;
  for (int round = 0; round < 3000; ++round) {
    Data chunk = sound;
    chunk.at(random.next() % chunk.size()) = static_cast<std::uint8_t>(random.next());
    auto fragments = judge::Fragments::announced_in(record);
    mad::Packet packet{.bth = {.opcode = 0x06},
                       .reth = {.dma_length = round % 2 == 0 ? UINT32_MAX : random.next() % 200}};
    for (Bytes rest = chunk; !rest.empty(); packet.bth.opcode = 0x07, ++packet.bth.psn.value) {
      packet.payload = rest.first(std::min<std::size_t>(rest.size(), random.next() % 50));
      rest = rest.subspan(packet.payload.size());
      fragments->take(packet, 1, found);
    }
    ASSERT_LE(fragments->count(), 3U);
  }
  EXPECT_EQ(found.faults(), 3U);
}

TEST(Frames, EachMistakeIsNamed) {
  const Data first = fragment(0, 0, 100);
  const Data cut{first.begin(), first.end() - 8};
  // Its successor's header lies in two packets.
  const Data longer = fragment(0, 0, Transfer::kMtu - 32 - 8);
  for (const auto& [chunks, finding, words] :
       std::vector<std::tuple<std::vector<Data>, const char*, const char*>>{
           {{first, Data(64)}, "bad_fragment", "at the start of a chunk's data"},
           {{longer + Data(64)}, "bad_fragment", "at byte 2040"},
           {{fragment(0, 0, 8, true, 2)}, "bad_fragment", "align_shift is 2"},
           {{cut}, "fragment_crosses_chunk", "needs 136 bytes"},
           {{first + Data(8)}, "fragment_crosses_chunk", "at byte 136"},
           {{first, first}, "frame_number_back", "number 0 and dropped 0, after number 1"},
           {{longer + first}, "frame_number_back", "after number 1"},
           {{fragment(5, 5, 8), fragment(6, 4, 8)}, "frame_number_back", "dropped was 5"},
           {{first, fragment(1, 3, 8)}, "frame_number_back", "dropped 3"}}) {
    for (const bool runs_free : {false, true}) {
      EXPECT_THAT(faults_of(stream_of(chunks, {}, runs_free)), ElementsAre(finding)) << words;
    }
    EXPECT_THAT(stream_of(chunks).words(), HasSubstr(words));
  }
}

}  // namespace
}  // namespace fpgacm::test
