// An adapter shows no packet that it drops, but its port has a state, events and counters.
#include <fpgacm/control.hpp>

#include "data/qp/verbs/fixture.hpp"
#include "mad/frame.hpp"

namespace fpgacm {
namespace {

using testing::Contains;
using testing::Not;

TEST_P(EachDriver, ASilentStreamNamesTheCounterOfAWrongFirstPsn) {
  adapter.show_in_sysfs();
  change_boards_data([](fabric::Transit& frame) {
    mad::Packet shifted = frame.packet;
    shifted.bth.psn = ref::plus(shifted.bth.psn, 0x8000);
    ASSERT_TRUE(mad::encode_frame({}, shifted, frame.bytes));
  });
  Stream stream = must(pc.receive(kBoard, kSmallRing));
  for (const Error& error : {stream.next(100ms).error(), read_all(stream).error()}) {
    const std::string name{driver.counters.out_of_sequence};
    EXPECT_EQ(error.cause.find("out of sequence (" + name + ": ") != std::string::npos,
              !name.empty())
        << error.cause;
    EXPECT_EQ(error.cause.find("meanwhile"), error.cause.rfind("meanwhile"));
  }
}

TEST_F(OnAdapter, AFailedHandshakeNamesBadIcrcsAndOnlyThoseOfItsTime) {
  adapter.show_in_sysfs();
  wire.set_hook([&](fabric::Transit& frame) {
    const auto datagram = mad::datagram_of(frame.packet);
    if (datagram && mad::cm_attribute(datagram->mad) == mad::CmAttribute::kRep)
      frame.bytes[100] ^= 1U;
  });
  const Error error = pc.connect(kBoard).error();
  EXPECT_THAT(error.cause, HasSubstr("counted packets with a bad ICRC (rx_icrc_encapsulated: "));
  EXPECT_THAT(next_step_of(error, Spelling::kCommandLine),
              testing::AllOf(testing::StartsWith("Test the sender's ICRC"), HasSubstr("--record")));
  wire.set_hook([](fabric::Transit& frame) { frame.delays.clear(); });
  wire.run_for(1min);
  EXPECT_THAT(pc.connect(kBoard).error().cause, Not(HasSubstr("ICRC")));
}

TEST_F(OnAdapter, GapsAreBlamedOnWhatTheAdapterCounted) {
  adapter.show_in_sysfs();
  must(embedded.add_device(kBoard, {.stream = pattern(3000)}));
  change_boards_data([count = 0](fabric::Transit& frame) mutable {
    if (++count == 3) frame.bytes[40] ^= 1U;
  });
  ReceiveOptions options{.connect = {.qp_type = QpType::kUc}, .slot_size = kSlot};
  Stream stream = must(pc.receive(kBoard, options));
  wire.run_for(20ms);
  EXPECT_THAT(read_all(stream).error().cause,
              testing::AllOf(HasSubstr("in 1 gap"), HasSubstr("(rx_icrc_encapsulated: 1)")));
}

TEST_P(EachDriver, OurOwnLinkIsBlamedWhenItGoesDown) {
  adapter.show_in_sysfs();
  Stream stream = must(pc.receive(kBoard, kSmallRing));
  adapter.set_link(false);
  for (const Error& error : {read_all(stream).error(), pc.connect(kBoard).error()}) {
    EXPECT_THAT(error.cause, HasSubstr("port 1, is in state DOWN"));
    EXPECT_THAT(error.next_step, HasSubstr("this host's cable"));
  }
  adapter.set_link(true);
  wire.run_for(1ms);
  EXPECT_THAT(log, testing::IsSupersetOf({HasSubstr("has gone down"), HasSubstr("active again")}));
}

TEST_P(EachDriver, ARegisterAccessBlamesOurOwnLinkToo) {
  adapter.show_in_sysfs();
  must(embedded.add_device(kOtherPc, {.registers = 64}));
  Control control = must(pc.control(kOtherPc));
  adapter.set_link(false);
  EXPECT_THAT(control.write_word(0, 1).error().cause, HasSubstr("port 1, is in state DOWN"));
}

TEST_F(OnAdapter, AnInletThatFindsNoUcIsNotAdvisedToUseRc) {
  Host intel = must(fake::add_host(embedded, fake::kIrdma, kOtherPc));
  const Error error = intel.inlet(kBoard, {}, {.connect = {.qp_type = QpType::kUc}}).error();
  EXPECT_EQ(next_step_of(error, Spelling::kCommandLine),
            "Turn the adapter's RoCE off, and use --transport udp");
}

TEST_F(OnAdapter, ABoardThatMayBeSilentIsGivenUpOnlyOnceOurLinkHasStayedDown) {
  Host board = must(embedded.add_host(kOtherPc));
  must(board.listen(kDefaultService));
  Stream stream = must(pc.start_receive(kOtherPc, {.connect = {.qp_type = QpType::kUc}}));
  const auto no_flags = data::write_record({.kind = mad::BufferKind::kStream,
                                            .stream_version = mad::kStreamVersion,
                                            .free_running = true,
                                            .length = mad::kUnknownLength});
  const Connection link = must(board.accept({.private_data = no_flags}));
  adapter.set_link(false);
  wire.run_for(1s);
  adapter.set_link(true);
  wire.run_for(1h);
  EXPECT_FALSE(stream.ready());
  adapter.set_link(false);
  EXPECT_FALSE(stream.next(6s));
  EXPECT_TRUE(stream.ended());
}

TEST_F(OnAdapter, AFailoverIsLoggedAndShowsInTheConnection) {
  Host server = must(fake::add_host(embedded, driver, kOtherPc));
  adapter.migrates = fake::Adapter::of(server).migrates = true;
  must(server.listen(kDefaultService));
  Path other = must(pc.resolve(kOtherPc));
  other.sl = 3;
  const Connection link =
      must(pc.start_connect(kOtherPc, kDefaultService, {.alternate_path = other}));
  const Connection accepted = must(server.accept());
  ASSERT_TRUE(link.info().qp.alt_path);
  for (const auto type : {IBV_EVENT_PATH_MIG_ERR, IBV_EVENT_PATH_MIG})
    adapter.raise({{.qp = link.queue_pair()->verbs()}, type});
  wire.run_for(1ms);
  EXPECT_THAT(log, Contains(HasSubstr("could not fail over")));
  EXPECT_THAT(log, Contains(HasSubstr("has failed over")));
  EXPECT_EQ(link.info().qp.path.sl, 3);
  EXPECT_FALSE(link.info().qp.alt_path);
}

}  // namespace
}  // namespace fpgacm
