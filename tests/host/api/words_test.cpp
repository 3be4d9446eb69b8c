// What the API says of itself: a Result that is misread, and the names of enumerators.
#include <gmock/gmock.h>

#include <csignal>

#include <fpgacm/host.hpp>
#include <fpgacm/replay.hpp>

namespace fpgacm {
namespace {

TEST(MisreadDeathTest, TheValueOfAFailurePrintsItsError) {
  const Result<std::string> failed = Error{ErrorCode::kNoPath, "no path", "Plug it in"};
  const auto aborts = testing::KilledBySignal(SIGABRT);
  EXPECT_EXIT(static_cast<void>(*failed), aborts, "failed was read: no path. Plug it in");
  EXPECT_EXIT(static_cast<void>(failed->size()), aborts, "failed was read: no path. Plug it in");
}

TEST(MisreadDeathTest, TheErrorOfASuccessSaysSo) {
  EXPECT_DEATH(static_cast<void>(Result<int>{1}.error()), "Result that succeeded was read");
  EXPECT_DEATH(static_cast<void>(Result<>{}.error()), "Result that succeeded was read");
}

template <class Enum>
std::string names(Enum first, Enum last) {
  std::string all = to_string(first);
  for (int i = static_cast<int>(first) + 1; i <= static_cast<int>(last); ++i)
    all += " " + to_string(static_cast<Enum>(i));
  return all;
}

TEST(Enumerators, OfTheHostHaveNames) {
  EXPECT_EQ(names(Backend::kAuto, Backend::kLink), "auto umad kernel udp embedded link");
  EXPECT_EQ(names(Exchange::kCm, Exchange::kManual), "cm udp pingpong manual");
  EXPECT_EQ(names(Event::Kind::kRequest, Event::Kind::kDisconnected),
            "request established failed disconnected");
  EXPECT_EQ(names(Connection::State::kConnecting, Connection::State::kClosed),
            "connecting established disconnecting closed");
  EXPECT_EQ(names(Node::Type::kUnknown, Node::Type::kRouter), "unknown adapter switch router");
  EXPECT_EQ(to_string(ConnectionId{12}), "12");
  EXPECT_EQ(names(ErrorCode::kInvalidArgument, ErrorCode::kSystem),
            "invalid_argument unsupported no_adapter port_down permission_denied cm_class_taken "
            "no_subnet_manager unknown_peer no_path timed_out rejected cancelled disconnected "
            "exhausted protocol system");
}

TEST(Enumerators, OfQueuePairsHaveNames) {
  EXPECT_EQ(names(QpType::kRc, QpType::kXrc), "rc uc xrc");
  EXPECT_EQ(names(Role::kActive, Role::kPassive), "active passive");
  EXPECT_EQ(names(Mtu::k256, Mtu::k4096), "256 512 1024 2048 4096");
  EXPECT_EQ(names(Access::kLocal, Access::kRemoteReadWrite),
            "local remote_write remote_read remote_read_write");
  EXPECT_EQ(names(Work::Op::kSend, Work::Op::kRead), "send write read");
  EXPECT_EQ(names(Completion::Kind::kWork, Completion::Kind::kWritten), "work received written");
  EXPECT_EQ(names(Completion::Status::kSuccess, Completion::Status::kFailed),
            "success flushed too_long no_ack no_receive remote_access remote_invalid failed");
}

TEST(Enumerators, OfTheProtocolHaveNames) {
  EXPECT_EQ(to_string(PortSpace::kIpoib), "ipoib");
  EXPECT_EQ(to_string(PortSpace::kTcp), "tcp");
  EXPECT_EQ(to_string(PortSpace::kUdp), "udp");
  EXPECT_EQ(to_string(PortSpace::kIb), "ib");
  EXPECT_THAT(to_string(RejectReason::kInvalidServiceId), testing::StartsWith("REJ 8, "));
  EXPECT_EQ(names(Side::kActive, Side::kDevice), "active passive device");
}

}  // namespace
}  // namespace fpgacm
