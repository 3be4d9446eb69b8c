// Apps and StreamWriters through the public API, between two hosts on the embedded fabric.
#include <unistd.h>

#include <array>
#include <filesystem>
#include <fstream>
#include <string>

#include <fpgacm/app.hpp>
#include <fpgacm/stream.hpp>

#include "data/stream/record.hpp"
#include "host/bench.hpp"
#include "mad/chunk_header.hpp"
#include "os/descriptor.hpp"
#include "support/temp_folder.hpp"

namespace fpgacm {
namespace {

class Apps : public Bench {
 protected:
  using State = Connection::State;

  Apps() { must(server.listen(kDefaultService)); }

  Result<Connection> accept(const App& app) {
    std::optional<Event> event = server.wait(1s);
    while (event && event->kind != Event::Kind::kRequest) event = server.wait(1s);
    return server.start_accept(event.value().connection, {.qp = {.app = app}});
  }

  /// A receiver that posts its receives, and then never gives a credit.
  Connection stalled_receiver(bool takes_flags = true) {
    QueuePair qp = must(pc.create_qp());
    const RemoteBuffer ring = must(qp.allocate(kRingSize, Access::kRemoteWrite)).remote;
    const MutableBytes inbox = must(qp.allocate(64)).bytes;
    for (int i = 0; i < 64; ++i) must(qp.post_receive(0, inbox));
    const auto offer = data::write_record({.stream_version = mad::kStreamVersion,
                                           .takes_flags = takes_flags,
                                           .slot_shift = 10,
                                           .address = ring.address,
                                           .length = ring.length,
                                           .rkey = ring.rkey});
    return must(pc.start_connect(kOtherPc, kDefaultService,
                                 {.qp = {.queue_pair = qp}, .private_data = offer}));
  }

  void pass(Milliseconds time) {
    const Time end = wire.now() + time;
    while (wire.now() < end) server.wait(std::chrono::ceil<Milliseconds>(end - wire.now()));
  }

  static std::string words_of(Connection& refused) {
    const auto data = refused.wait_established().error().rejection.value().private_data;
    return {data.begin(), std::ranges::find(data, 0)};
  }

  static constexpr std::size_t kRingSize = 8192;
  Host server = must(embedded.add_host(kOtherPc));
};

TEST_F(Apps, TheHostPlaysBothSidesAndDisconnects) {
  const PingpongOptions game{.size = 100, .iterations = 20};
  Connection client = must(pc.start_connect(kOtherPc, kDefaultService,
                                            {.qp = {.app = App::pingpong(Role::kActive, game)}}));
  const Connection served = must(accept(App::pingpong(Role::kPassive, game)));
  must(client.wait_established());
  pass(100ms);
  for (const Connection* side : {&std::as_const(client), &served}) {
    EXPECT_EQ(side->state(), State::kClosed);
    EXPECT_TRUE(side->app_status().finished);
  }
}

TEST_F(Apps, AnAppsErrorClosesItsConnection) {
  const App impatient = App::pingpong(Role::kActive, {.timeout = 300ms});
  const Connection client =
      must(pc.start_connect(kOtherPc, kDefaultService, {.qp = {.app = impatient}}));
  const Connection served = must(accept(App::discard()));
  pass(250ms);
  EXPECT_EQ(client.state(), State::kEstablished);
  pass(100ms);
  EXPECT_THAT(client.why_closed().value().cause, HasSubstr("stopped answering"));
  EXPECT_FALSE(client.app_status().finished);
  EXPECT_EQ(served.state(), State::kClosed);
}

TEST_F(Apps, AnAppNeedsAQueuePairOfOurs) {
  const auto refused =
      pc.connect(kBoard, kDefaultService, {.qp = {.handshake_only = true, .app = App::echo()}});
  EXPECT_THAT(refused.error().cause, HasSubstr("needs a queue pair"));
}

TEST_F(Apps, ARefusalGivesAReasonAndNoPath) {
  const test::TempFolder folder;
  const std::string path = folder.file("private.bin");
  std::ofstream{path} << "data";
  const App app = must(App::send_file(path));
  std::filesystem::remove(path);
  Connection receiver = stalled_receiver();
  EXPECT_THAT(accept(app).error().cause, HasSubstr("private.bin"));
  EXPECT_EQ(words_of(receiver), "it cannot read the file that it sends");
}

TEST_F(Apps, ADeadReceiverGivesUpThePipeAndAStalledOneKeepsIt) {
  std::array<int, 2> ends{};
  ASSERT_EQ(pipe(ends.data()), 0);
  const os::Descriptor out{ends[0]};
  const os::Descriptor in{ends[1]};
  const std::vector<std::uint8_t> bytes(2 * kRingSize);
  ASSERT_EQ(write(in.get(), bytes.data(), bytes.size()), std::ssize(bytes));
  const App app = must(App::send_file("/dev/fd/" + std::to_string(out.get())));

  const Connection first = stalled_receiver();
  const Connection served = must(accept(app));
  pass(1h);
  EXPECT_EQ(served.state(), State::kEstablished);
  Connection second = stalled_receiver();
  EXPECT_FALSE(accept(app));
  EXPECT_EQ(words_of(second), "its source has a receiver already");

  wire.set_hook([](fabric::Transit& transit) { transit.delays.clear(); });
  pass(10s);
  EXPECT_EQ(served.why_closed().value().code, ErrorCode::kTimedOut);
  const Dropped dropped = served.app_status().dropped.value();
  EXPECT_EQ(dropped.sent, kRingSize);
  EXPECT_EQ(dropped.unconfirmed, kRingSize);
  EXPECT_EQ(dropped.kept, 1024U);

  wire.set_hook({});
  const Connection third = stalled_receiver();
  EXPECT_TRUE(accept(app));
}

TEST_F(Apps, APipeThatFitsTheRingIsDroppedUnlessItsReceiverReadsToTheEnd) {
  for (const bool free_running : {false, true}) {
    for (const bool reads_all : {false, true}) {
      std::array<int, 2> ends{};
      ASSERT_EQ(pipe(ends.data()), 0);
      const os::Descriptor out{ends[0]};
      ASSERT_EQ(write(os::Descriptor{ends[1]}.get(), "0123456789", 10), 10);
      const App app = must(App::send_file("/dev/fd/" + std::to_string(out.get())));
      std::optional stream{must(pc.start_receive(kOtherPc, {.free_running = free_running}))};
      const Connection served = must(accept(app));
      pass(1s);
      ASSERT_TRUE(served.app_status().finished);
      while (reads_all && !stream->ended()) must(stream->next());
      stream.reset();
      pass(1s);
      ASSERT_EQ(served.state(), State::kClosed);
      EXPECT_EQ(served.app_status().dropped.value_or(Dropped{}).unconfirmed, reads_all ? 0U : 10U);
    }
  }
}

TEST_F(Apps, AWriterNoticesADeadReceiver) {
  const Connection receiver = stalled_receiver();
  StreamWriter writer = must(server.send({}));
  const std::vector<std::uint8_t> bytes(2 * kRingSize);
  EXPECT_EQ(writer.write(bytes, 1h).error().code, ErrorCode::kTimedOut);
  wire.set_hook([](fabric::Transit& transit) { transit.delays.clear(); });
  EXPECT_EQ(writer.write(bytes, 10s).error().code, ErrorCode::kDisconnected);
}

TEST_F(Apps, SkippedBytesCountTowardsTheSize) {
  const Connection receiver = stalled_receiver();
  StreamWriter writer = must(server.send({.size = 1000}));
  const std::vector<std::uint8_t> bytes(100);
  must(writer.write(bytes));
  EXPECT_THAT(writer.skip(901).error().cause, HasSubstr("more than the 1000 bytes"));
  must(writer.skip(800));
  must(writer.write(bytes));
  must(writer.finish());
  EXPECT_EQ(writer.written(), 200U);
  std::vector<std::uint32_t> lengths;
  while (const auto done = receiver.queue_pair()->poll()) lengths.push_back(done->length);
  EXPECT_THAT(lengths, testing::ElementsAre(100, mad::ChunkHeader::kSize, 100, 0));
}

TEST_F(Apps, AReceiverWithoutFlagsCannotBeToldOfASkip) {
  const Connection receiver = stalled_receiver(/*takes_flags=*/false);
  EXPECT_EQ(must(server.send({})).skip(1).error().code, ErrorCode::kUnsupported);
}

TEST_F(Apps, ADatagramEndsAWaitOnlyIfAsked) {
  for (const bool ends_wait : {false, true}) {
    must(server.serve_datagrams(kDefaultService, {.ends_wait = ends_wait}));
    must(pc.send_to(kOtherPc, kDefaultService, {}));
    const Time start = wire.now();
    EXPECT_FALSE(server.wait(1s));
    EXPECT_EQ(wire.now() - start < 1s, ends_wait);
    EXPECT_TRUE(server.receive_from(0ms));
  }
}

}  // namespace
}  // namespace fpgacm
