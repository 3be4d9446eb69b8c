// Our own host and device at work on a wire that loses and repeats packets, as `explain` sees them.
#include <gmock/gmock.h>

#include <fpgacm/control.hpp>
#include <fpgacm/embedded.hpp>
#include <fpgacm/stream.hpp>

#include "host/api/access.hpp"
#include "mad/random.hpp"
#include "port/fabric/fabric.hpp"
#include "support/must.hpp"
#include "tools/explain/explainer.hpp"
#include "tools/explain/report/words.hpp"

namespace fpgacm::test {
namespace {

class Watched : public testing::TestWithParam<std::uint64_t> {
 protected:
  static constexpr Guid kWatchedBoard{0x0002'c903'00a1'b2c3};

  Watched() {
    host::Access::seed(embedded, GetParam());
    fabric.set_hook([this](fabric::Transit& transit) { watch(transit); });
  }
  ~Watched() override { fabric.set_hook({}); }

  // Half of the packets that are lost have passed the capture first.
  void watch(fabric::Transit& transit) {
    const bool is_data = !mad::is_management(transit.packet);
    const std::uint32_t fate = is_data ? random.next() % 100 : 99;
    if (fate < 4) transit.delays.clear();
    if (fate == 4) transit.delays.push_back(std::chrono::microseconds{50});
    if (fate < 2) return;
    trace::Message message{.frame = ++frames,
                           .time = fabric.now(),
                           .link = mad::Link::kInfiniBand,
                           .packet = transit.packet,
                           .icrc = trace::Icrc::kOk};
    message.packet.path = transit.packet.path.reversed();
    explainer.feed(message);
  }

  std::string report() {
    fabric.run_for(std::chrono::seconds{1});
    explainer.finish();
    EXPECT_EQ(faults, 0U) << words;
    return words;
  }

  mad::Random random{GetParam()};
  std::uint64_t frames = 0;
  std::size_t faults = 0;
  std::string words;
  trace::Explainer explainer{[this](const trace::Story& story) {
    faults += story.faults();
    words += words_of(story) + '\n';
  }};
  EmbeddedFabric embedded;
  fabric::Fabric& fabric = host::Access::fabric(embedded);
  Host pc = must(embedded.add_host(Guid{0x0002'c903'0000'0010}));
};

TEST_P(Watched, RegistersHaveNoFault) {
  must(embedded.add_device(kWatchedBoard,
                           {.mtu = Mtu::k1024, .registers = 1 << 20, .key = 7, .name = "adc"}));
  must(pc.identify(kWatchedBoard));
  {
    Control board = must(pc.control(kWatchedBoard, {.key = 7}));
    for (std::uint8_t round = 0; round < 4; ++round) {
      const std::vector<std::uint8_t> table(random.next() % 100'000 + 1, round);
      must(board.write(0x40, table));
      EXPECT_EQ(must(board.read(0x40, table.size())), table);
      must(board.write_word(0x10, round));
      EXPECT_EQ(must(board.read_word(0x10)), round);
    }
  }
  EXPECT_THAT(report(), testing::AllOf(testing::HasSubstr("the board is 'adc'"),
                                       testing::HasSubstr("4 bytes at 0x10")));
}

TEST_P(Watched, NorHaveFramesFromASourceThatDrops) {
  Host board = must(embedded.add_host(kWatchedBoard));
  must(board.listen(kDefaultService));
  ReceiveOptions options;
  options.connect.qp_type = GetParam() % 3 == 0 ? QpType::kUc : QpType::kRc;
  options.free_running = GetParam() % 3 != 1;
  options.ring_size = 1 << 17;
  std::uint64_t received = 0;
  {
    Stream stream = must(pc.start_receive(kWatchedBoard, options));
    StreamWriter writer = must(board.send({.frames = true}));
    for (std::uint64_t count = 0; count < 150; ++count) {
      const std::vector<std::uint8_t> data(1 + random.next() % (count % 8 == 0 ? 20'000 : 300));
      // A frame that finds no room is given up, also in its middle.
      if (count % 11 == 0 || !writer.write_frame(1, count, data, {}))
        static_cast<void>(writer.drop_frames(1));
      fabric.run_for(std::chrono::milliseconds{3});
      while (const auto chunk = stream.next({})) received += chunk->frames().size();
    }
    static_cast<void>(writer.finish({}));
    for (int step = 0; step < 1000 && !stream.ended(); ++step)
      static_cast<void>(stream.next(std::chrono::milliseconds{10}));
  }
  EXPECT_GT(received, 0U);
  EXPECT_THAT(report(), testing::HasSubstr("(frames)"));
}

INSTANTIATE_TEST_SUITE_P(Seeds, Watched, testing::Range<std::uint64_t>(0, 12));

}  // namespace
}  // namespace fpgacm::test
