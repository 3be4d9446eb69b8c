#include <filesystem>
#include <fstream>
#include <numeric>

#include "data/stream/source.hpp"
#include "host/bench.hpp"
#include "mad/buffer_record.hpp"
#include "mad/random.hpp"
#include "support/temp_folder.hpp"
#include "text/format.hpp"

namespace fpgacm {
namespace {

using Blob = std::vector<std::uint8_t>;

class Data : public Bench {
 protected:
  Data() { options.qp = {.queue_pair = qp}; }

  Blob offer(std::size_t size) {
    Blob blob(size);
    for (std::uint8_t& byte : blob) byte = static_cast<std::uint8_t>(random.next());
    must(embedded.add_device(kBoard, {.stream = blob}));
    return blob;
  }

  QueuePair qp = must(pc.create_qp());
  mad::Random random{7};
};

TEST_F(Data, ARecordOfALaterVersionIsRefusedInWords) {
  offer(1);
  options.private_data = to_private_data({0x1000, 1, 4096});
  options.private_data[4] = 2;
  EXPECT_THAT(connect().error().cause, HasSubstr("has version 2"));
}

TEST(BufferRecord, Version1KeepsItsBytes) {
  const RemoteBuffer buffer{0x0102030405060708, 0xa1a2a3a4, 0x1112131415161718};
  EXPECT_EQ(text::hex(to_private_data(buffer)),
            "000046520100000001020304050607081112131415161718a1a2a3a4");
  EXPECT_EQ(must(buffer_in(to_private_data(buffer))), buffer);
  EXPECT_FALSE(buffer_in(Blob(92)));
  EXPECT_FALSE(buffer_in(to_private_data({~0ULL, 1, 2})));
}

TEST_F(Data, EchoReturnsASendAndDisconnectingFlushesTheRest) {
  const Buffer memory = must(qp.allocate(20'000));
  std::iota(memory.bytes.begin(), memory.bytes.begin() + 10'000, 0);
  must(qp.post_receive(1, memory.bytes.last(10'000)));
  must(qp.post_receive(2));
  Connection link = must(connect());
  must(qp.post({.local = memory.bytes.first(10'000)}));
  while (must(qp.wait()).kind != Completion::Kind::kReceived) {
  }
  EXPECT_TRUE(std::ranges::equal(memory.bytes.first(10'000), memory.bytes.last(10'000)));
  must(link.disconnect());
  EXPECT_EQ(qp.wait().error().code, ErrorCode::kDisconnected);
}

TEST_F(Data, EchoSpeaksFirstToAPeerThatWaitsAndThenHangsUp) {
  const Buffer memory = must(qp.allocate(100));
  for (int i = 0; i < 3; ++i) must(qp.post_receive(0, memory.bytes));
  const Connection link = must(connect());
  for (int i = 0; i < 3; ++i) EXPECT_EQ(must(qp.wait()).kind, Completion::Kind::kReceived);
  must(qp.post({.local = memory.bytes}));
  EXPECT_EQ(pc.wait(5s).value().kind, Event::Kind::kDisconnected);
}

TEST_F(Data, DataEstablishesAListenerWhoseRtuIsLost) {
  Host server = must(embedded.add_host(kOtherPc));
  must(server.listen(kDefaultService));
  QueuePair served = must(server.create_qp());
  const Buffer window = must(served.allocate(4, Access::kRemoteWrite));
  wire.set_hook([](fabric::Transit& frame) {
    const auto datagram = mad::datagram_of(frame.packet);
    if (datagram && mad::cm_attribute(datagram->mad) == mad::CmAttribute::kRtu) {
      frame.delays.clear();
    }
  });
  const Connection client = must(pc.start_connect(kOtherPc, kDefaultService, options));
  const Connection link =
      must(server.start_accept(server.wait(1s).value().connection,
                               {{.queue_pair = served}, to_private_data(window.remote)}));
  ASSERT_EQ(pc.wait(1s).value().kind, Event::Kind::kEstablished);
  const RemoteBuffer target = must(buffer_in(client.info().private_data));
  const Buffer source = must(qp.allocate(4));
  source.bytes[3] = 9;
  // An adapter shows nothing of a plain WRITE.
  must(served.post_receive(0));
  const auto immediate = Subnet::driver != nullptr ? std::optional{1U} : std::nullopt;
  must(qp.post({Work::Op::kWrite, 0, source.bytes, target.address, target.rkey, immediate}));
  must(qp.wait());
  EXPECT_EQ(window.bytes[3], 9);
  EXPECT_EQ(link.state(), Connection::State::kEstablished);
}

TEST_F(Data, AQueuePairServesOneConnectionButOutlivesARejection) {
  EXPECT_FALSE(connect(kBoard, ServiceId{7}));
  const Connection link = must(connect());
  EXPECT_EQ(link.queue_pair()->qpn(), qp.qpn());
  EXPECT_THAT(connect().error().cause, HasSubstr("already serves"));
  options.qp_type = QpType::kUc;
  EXPECT_THAT(connect().error().cause, HasSubstr("is rc, but the connection is uc"));
}

TEST_F(Data, AQueuePairThatIsResetServesAgainWithItsBuffersAndNothingElse) {
  const Buffer memory = must(qp.allocate(2));
  const Qpn qpn = qp.qpn();
  for (std::uint8_t round = 1; round <= 3; ++round) {
    must(qp.post_receive(round, memory.bytes.last(1)));
    must(qp.post_receive(99));  // It is flushed, and never polled.
    Connection link = must(connect());
    EXPECT_THAT(qp.reset().error().cause, HasSubstr("still serves"));
    memory.bytes[0] = round;
    must(qp.post({.id = 50, .local = memory.bytes.first(1)}));
    const std::array ids{must(qp.wait()).id, must(qp.wait()).id};
    EXPECT_THAT(ids, testing::UnorderedElementsAre(50, round));
    EXPECT_EQ(memory.bytes[1], round);
    EXPECT_EQ(link.info().qp.qp_num, qpn);
    must(link.disconnect());
    EXPECT_THAT(connect().error().cause, HasSubstr("already served"));
    must(qp.reset());
    EXPECT_FALSE(qp.poll());
  }
}

TEST_F(Data, AnXrcTargetCannotBeReset) {
  QueuePair target = must(pc.create_qp({.type = QpType::kXrc, .role = Role::kPassive}));
  EXPECT_EQ(target.reset().error().code, ErrorCode::kUnsupported);
}

TEST(FileSource, RefusesAFolder) {
  const test::TempFolder folder;
  EXPECT_THAT(data::file_source(folder.path()).error().cause, HasSubstr("Is a directory"));
}

}  // namespace
}  // namespace fpgacm
