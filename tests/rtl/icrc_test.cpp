// fpgacm_icrc against the ICRCs that Linux computed, and against the C++ on other links and sizes.
#include "mad/frame.hpp"
#include "rtl/circuits.hpp"
#include "support/traces.hpp"

namespace fpgacm::board {
namespace {

struct Shape {
  std::size_t width;
  int ip_offset;  // Negative on InfiniBand.
};
constexpr auto kShapes =
    std::to_array<Shape>({{8, -1}, {8, 14}, {16, 18}, {32, 0}, {64, -1}, {128, 18}, {512, 14}});

// Each ends in its ICRC.
std::deque<Frame> frames_for(const Shape& shape, Dice& dice) {
  const mad::Link link = shape.ip_offset < 0 ? mad::Link::kInfiniBand : mad::Link::kRoceV2;
  std::deque<Frame> frames;
  const auto add = [&](Bytes bytes) {
    const auto frame = mad::decode_frame(link, bytes);
    if (!frame) return;
    Buffer whole = dice.bytes(std::max(shape.ip_offset, 0));
    whole.insert(whole.end(), bytes.begin(), bytes.begin() + std::ssize(frame->covered) + 4);
    frames.push_back({whole});
  };
  for (const auto& captured : test::read_frames(test::linux_trace("rping"))) {
    if (captured.link == link) add(captured.bytes);
  }
  for (std::size_t size = 0; size < 140; ++size) {
    const Gid ip = dice.chance(50) ? Gid::from_ipv4(dice.random.next()) : Gid{{0xfe, 0x80, 7}};
    const Buffer payload = dice.bytes(size);
    const mad::Packet packet{.path = {.local_gid = ip,
                                      .remote_gid = ip,
                                      .flow_label = dice.below(1 << 20),
                                      .traffic_class = static_cast<std::uint8_t>(dice.below(256)),
                                      .hop_limit = dice.one_of<std::uint8_t>({0, 64})},
                             .bth = {.opcode = 4, .becn = dice.chance(50)},
                             .payload = payload};
    Buffer out(mad::kMaxFrameSize);
    add(*mad::encode_frame({link}, packet, out));
  }
  return frames;
}

class Icrc : public Verilated {
 protected:
  // Sets `idle_cycles`.
  std::deque<Frame> pass(std::size_t shape, bool inserts, const std::deque<Frame>& frames,
                         unsigned stalls) {
    const Circuit circuit{circuit_file("icrc")};
    circuit["shape"].set(2 * shape + (inserts ? 0 : 1));
    circuit.reset();
    StreamPins pins{circuit, "s"};
    pins.data.bytes = pins.data.bytes.first(kShapes.at(shape).width / 8);
    StreamIn in{pins};
    StreamOut out{circuit, "m"};
    in.frames = frames;
    std::uint64_t cycles = 0;
    for (; out.frames.size() < frames.size() && cycles < 1'000'000; ++cycles) {
      in.drive(dice.chance(stalls));
      out.drive(dice.chance(stalls));
      circuit.settle();
      in.sample();
      out.sample();
      circuit.clock();
    }
    idle_cycles = cycles - out.beats;
    return out.frames;
  }

  Dice dice{1};
  std::uint64_t idle_cycles = 0;
};

TEST_F(Icrc, IsAppendedAtABeatACycle) {
  for (std::size_t shape = 0; shape < kShapes.size(); ++shape) {
    const std::deque<Frame> whole = frames_for(kShapes.at(shape), dice);
    std::deque<Frame> bare = whole;
    for (Frame& frame : bare) frame.bytes.resize(frame.bytes.size() - 4);
    EXPECT_TRUE(pass(shape, true, bare, 30) == whole) << shape;
    EXPECT_TRUE(pass(shape, true, bare, 0) == whole) << shape;
    EXPECT_LE(idle_cycles, 12U) << shape;
  }
}

TEST_F(Icrc, AnyWrongBitOfTheLastBytesIsFlagged) {
  for (std::size_t shape = 0; shape < kShapes.size(); ++shape) {
    std::deque<Frame> frames = frames_for(kShapes.at(shape), dice);
    for (Frame& frame : frames) {
      frame.user = dice.below(2);
      frame.bytes.end()[-1 - static_cast<int>(dice.below(11))] ^=
          static_cast<std::uint8_t>(frame.user << dice.below(8));
    }
    EXPECT_TRUE(pass(shape, false, frames, 30) == frames) << shape;
  }
}

}  // namespace
}  // namespace fpgacm::board
