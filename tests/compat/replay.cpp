// Frozen: the replay API as the first release has it. It takes a capture of rping.
#include <fpgacm/replay.hpp>

#include "require.h"

namespace {

class Mute : public fpgacm::Implementation {
 public:
  void receive(Time /*now*/, const Mad& /*mad*/) override { ++received; }
  std::optional<Mad> transmit(Time /*now*/) override { return std::nullopt; }
  [[nodiscard]] Time next_deadline() const override { return Time::max(); }
  void prompt(Time /*now*/, const Mad& /*like*/) override {}

  int received = 0;
};

}  // namespace

int main(int argc, char** argv) {
  using fpgacm::Side;
  REQUIRE(argc == 2);
  for (const Side side : {Side::kActive, Side::kPassive, Side::kDevice}) {
    const fpgacm::Result<fpgacm::Replay> replay = fpgacm::replay_file(argv[1], side);
    REQUIRE(replay && replay->matched > 0 && replay->skipped == 0 && !replay->difference);
  }
  Mute mute;
  const fpgacm::Difference difference =
      fpgacm::replay_file(argv[1], Side::kDevice, mute)->difference.value();
  REQUIRE(mute.received > 0 && difference.field == "type" && difference.replayed == "nothing");
  REQUIRE(!to_string(difference).empty());
  REQUIRE(fpgacm::replay_file("", Side::kDevice).error().code ==
          fpgacm::ErrorCode::kInvalidArgument);
}
