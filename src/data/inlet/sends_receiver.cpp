// SENDs on an adapter. Each slot is a receive, which is posted again once the reader gives it back.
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
    for (std::size_t slot = 0; slot < receives_; ++slot) post(slot * terms_.shape.slot_size);
    sure_ = posted_;
    return outcome_.value_or(Result<>{});
  }

  void post(std::size_t offset) {
    if (auto posted = endpoint_.post_receive(offset, slot_at(offset)); !posted) return end(posted);
    ++posted_;
  }

  // A receive is sure to have been there only for what completes after the next look.
  bool take_completions() override {
    take_all();
    while (const std::optional<Piece> back = queue_->reclaim()) post(back->origin->ring_offset);
    for (const std::size_t offset : std::exchange(unused_, {})) post(offset);
    take_all();
    sure_ = posted_;
    return unused_.empty();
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
      unused_.push_back(done.id);
    }
    if (sure_ == 1 && !terms_.is_reliable)
      queue_->note_loss("every slot was taken, and the adapter drops what comes then");
    if (sure_ > 0) --sure_;
  }

  void finish(Ending /*ending*/) override {}

  std::size_t posted_ = 0;
  std::size_t sure_ = 0;  ///< Of those, how many the adapter had before our last look.
  std::vector<std::size_t> unused_;
};

}  // namespace

std::unique_ptr<InletReceiver> make_sends_receiver(const InletReceiver::Parts& parts) {
  return std::make_unique<SendsReceiver>(parts);
}

}  // namespace fpgacm::data
