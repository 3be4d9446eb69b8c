// SENDs on an adapter. Each free slot is a receive, as soon as the adapter's queue has room for it.
#include <deque>

#include "data/inlet/receiver.hpp"
#include "text/format.hpp"

namespace fpgacm::data {
namespace {

class SendsReceiver final : public InletReceiver {
 public:
  explicit SendsReceiver(const Parts& parts) : InletReceiver(parts) {}

 private:
  [[nodiscard]] MutableBytes slot_at(std::size_t offset) const {
    return ring_.bytes.subspan(offset, terms_.shape.slot_size);
  }

  Result<> post_receives() override {
    for (std::size_t slot = 0; slot < terms_.shape.slots; ++slot)
      free_.push_back(slot * terms_.shape.slot_size);
    post_free_slots();
    sure_ = posted_;
    return outcome_.value_or(Result<>{});
  }

  [[nodiscard]] bool can_post() const { return !outcome_ && posted_ < receives_ && !free_.empty(); }

  void post_free_slots() {
    for (; can_post(); ++posted_, free_.pop_front()) {
      if (auto posted = endpoint_.post_receive(free_.front(), slot_at(free_.front())); !posted)
        return end(posted);
    }
  }

  // A receive is sure to have been there only for what completes after the next look.
  bool take_completions(Time /*now*/) override {
    take_all();
    while (const std::optional<Piece> back = queue_->reclaim())
      free_.push_back(back->origin->ring_offset);
    post_free_slots();
    take_all();
    sure_ = posted_;
    return !can_post();
  }

  void take_all() {
    while (const std::optional<Completion> done = endpoint_.poll()) take(*done);
  }

  void take(const Completion& done) {
    if (done.status == Completion::Status::kTooLong) {
      fail(fmt::format("the board sent a SEND that is longer than a slot of {} bytes, or its MTU "
                       "is not ours",
                       terms_.shape.slot_size),
           "Give a larger slot size, and the board's MTU");
    }
    if (done.status != Completion::Status::kSuccess) return;
    ++signs_;
    --posted_;
    if (done.kind == Completion::Kind::kReceived && done.length > 0) {
      queue_->push(slot_at(done.id).first(done.length), {done.id, done.immediate});
    } else {
      free_.push_back(done.id);
    }
    if (sure_ == 1 && !terms_.is_reliable)
      queue_->note_loss("every receive was taken, and the adapter drops what comes then");
    if (sure_ > 0) --sure_;
  }

  void finish(Ending /*ending*/) override {}

  std::size_t posted_ = 0;
  std::size_t sure_ = 0;          ///< Of those, how many the adapter had before our last look.
  std::deque<std::size_t> free_;  ///< Offsets of slots.
};

}  // namespace

std::unique_ptr<InletReceiver> make_sends_receiver(const InletReceiver::Parts& parts) {
  return std::make_unique<SendsReceiver>(parts);
}

}  // namespace fpgacm::data
