// Plain WRITEs on an adapter, which tells of none: the one chunk is the ring, once it has stopped.
#include <algorithm>

#include "data/inlet/receiver.hpp"

namespace fpgacm::data {
namespace {

class SnapshotReceiver final : public InletReceiver {
 public:
  explicit SnapshotReceiver(const Parts& parts) : InletReceiver(parts) {}

 private:
  // Immediate data takes a receive, and RC would stall for want of one.
  Result<> post_receives() override {
    Result<> posted;
    for (std::uint32_t i = 0; i < receives_ && posted; ++i) posted = endpoint_.post_receive(0, {});
    return posted;
  }

  bool take_completions(Time /*now*/) override {
    for (std::uint32_t i = 0; i < receives_; ++i) {
      const std::optional<Completion> done = endpoint_.poll();
      if (!done) return true;
      if (done->status == Completion::Status::kTooLong)
        fail("the board sent a SEND, and the layout is writes", "Choose the layout sends");
      if (done->status != Completion::Status::kSuccess) continue;
      if (auto posted = endpoint_.post_receive(0, {}); !posted) end(posted);
    }
    return false;
  }

  // A ring that is still all zeros shows no sign of a board.
  void finish(Ending /*ending*/) override {
    if (std::ranges::any_of(ring_.bytes, [](std::uint8_t byte) { return byte != 0; }))
      queue_->push(ring_.bytes, {});
  }
};

}  // namespace

std::unique_ptr<InletReceiver> make_snapshot_receiver(const InletReceiver::Parts& parts) {
  return std::make_unique<SnapshotReceiver>(parts);
}

}  // namespace fpgacm::data
