// Pages on an adapter, which shows only the WRITE that closes each.
//
// A free slot has a mark every 128 bytes, and a page that still has one was not written whole. On
// RC the receives hold the board back, so pages are read where they lie. On UC nothing does: a page
// is copied, and is good only if the board had not come round to its slot by the end of the copy.
#include <algorithm>
#include <cstring>
#include <deque>

#include "data/inlet/receiver.hpp"
#include "text/format.hpp"

namespace fpgacm::data {
namespace {

class Marks {
 public:
  /// No board's data has it but by chance, not even a recording of an earlier run.
  explicit Marks(const RemoteBuffer& ring)
      : mark_((ring.address + ring.rkey + 1) * 0x9e37'79b9'7f4a'7c15U) {}

  void put_in(MutableBytes slot) const {
    for (std::size_t at = 0; at + sizeof mark_ <= slot.size(); at += kStride)
      std::memcpy(slot.data() + at, &mark_, sizeof mark_);
  }
  /// Whether any mark of the slot, from that offset on, is as asked: still there, or overwritten.
  [[nodiscard]] bool any(Bytes slot, std::size_t from, bool is_there) const {
    for (std::size_t at = (from + kStride - 1) / kStride * kStride;
         at + sizeof mark_ <= slot.size(); at += kStride) {
      if ((std::memcmp(slot.data() + at, &mark_, sizeof mark_) == 0) == is_there) return true;
    }
    return false;
  }

 private:
  static constexpr std::size_t kStride = 128;
  std::uint64_t mark_;
};

class SlotsReceiver final : public InletReceiver {
 public:
  explicit SlotsReceiver(const Parts& parts) : InletReceiver(parts) {}

 private:
  [[nodiscard]] std::size_t slots() const { return terms_.shape.slots; }
  [[nodiscard]] MutableBytes slot(std::size_t index) const {
    return ring_.bytes.subspan(index * terms_.shape.slot_size, terms_.shape.slot_size);
  }
  [[nodiscard]] bool is_whole(std::size_t index, std::size_t size) const {
    return !marks_.any(slot(index).first(size), 0, /*is_there=*/true);
  }
  [[nodiscard]] Origin origin_of(std::size_t index, const Completion& closing) const {
    return {index * terms_.shape.slot_size, closing.immediate};
  }

  Result<> post_receives() override {
    for (std::size_t index = 0; index < slots(); ++index) marks_.put_in(slot(index));
    post_more();
    return outcome_.value_or(Result<>{});
  }

  // On RC a page's WRITE lands before it asks for a receive, so one free slot gets none.
  void post_more() {
    const std::size_t wanted =
        terms_.is_reliable ? std::min<std::size_t>(receives_, slots() - 1 - held_) : receives_;
    for (; posted_ < wanted; ++posted_) {
      if (auto posted = endpoint_.post_receive(0, {}); !posted) return end(posted);
    }
  }

  bool take_completions(Time /*now*/) override {
    constexpr int kPagesPerTurn = 64;
    while (const std::optional<Piece> back =
               terms_.is_reliable ? queue_->reclaim() : std::nullopt) {
      marks_.put_in(ring_.bytes.subspan(back->origin->ring_offset, back->bytes.size()));
      --held_;
    }
    post_more();
    collect();
    for (int i = 0; i < kPagesPerTurn && !closed_.empty() && outcome_.value_or(Result<>{}); ++i) {
      take(Completion{closed_.front()});
      if (!closed_.empty()) closed_.pop_front();
    }
    return closed_.empty();
  }

  void collect() {
    while (closed_.size() < slots() + receives_) {
      const std::optional<Completion> done = endpoint_.poll();
      in_a_row_ = done ? in_a_row_ + 1 : 0;
      if (!done) return;
      if (done->status == Completion::Status::kTooLong)
        fail("the board sent a SEND, and the layout is slots", "Choose the layout sends");
      if (done->status != Completion::Status::kSuccess) continue;
      ++signs_;
      const bool has_page =
          done->kind == Completion::Kind::kWritten && (done->length > 0 || terms_.page_size);
      if (has_page) closed_.push_back(*done);
      held_ += has_page && terms_.is_reliable ? 1 : 0;
      --posted_;
      post_more();
      if (in_a_row_ >= receives_ && !terms_.is_reliable) return start_afresh();
    }
  }

  // With no receive a closing WRITE is dropped, but the others land: any slot may be any lap's.
  void start_afresh() {
    in_a_row_ = 0;
    closed_.clear();
    for (std::size_t index = 0; index < slots(); ++index) marks_.put_in(slot(index));
    queue_->note_loss("every receive was taken, and the board wrote on");
  }

  void take(const Completion& closing) {
    const std::size_t size = terms_.page_size.value_or(closing.length);
    const std::uint64_t mask = (std::uint64_t{1} << terms_.slot_bits) - 1;
    const std::size_t index = terms_.slot_bits > 0 ? closing.immediate.value_or(0) & mask : turn_;
    if (!fits(index, size, closing)) return;
    const bool is_first = !std::exchange(has_begun_, true);
    if (is_first && terms_.slot_bits > 0) turn_ = index;
    if (!terms_.is_reliable) return take_unreliable(index, size, closing);
    if (index != turn_ || !is_whole(index, size)) {
      return fail(
          fmt::format(
              "a page of {} bytes was due in slot {} of {}, and the board did not write it there",
              size, turn_, slots()),
          kCheckShape);
    }
    queue_->push(slot(index).first(size), origin_of(index, closing));
    turn_ = (index + 1) % slots();
  }

  bool fits(std::size_t index, std::size_t size, const Completion& closing) {
    if (index >= slots() || size > terms_.shape.slot_size) {
      fail(fmt::format(
               "the board closed a page of {} bytes in slot {}, and the ring has {} slots of {}",
               size, index, slots(), terms_.shape.slot_size),
           kCheckShape);
    } else if (!has_begun_ && !terms_.page_size &&
               marks_.any(slot(index), size, /*is_there=*/false)) {
      fail(fmt::format(
               "the board wrote more into slot {} than the {} bytes of the WRITE that closed it",
               index, size),
           kCheckShape);
    } else if (!terms_.is_reliable && terms_.slot_bits == 0 && size > closing.length) {
      fail("a page has several WRITEs, and on UC an adapter cannot tell which page one closes",
           "Give the bits of the immediate data that number the slot");
    }
    return static_cast<bool>(outcome_.value_or(Result<>{}));
  }

  void take_unreliable(std::size_t index, std::size_t size, const Completion& closing) {
    // A WRITE that has completed is whole. So if this slot is not, its own WRITE was lost.
    for (std::size_t tried = 1; terms_.slot_bits == 0 && tried < slots() && !is_whole(index, size);
         ++tried)
      index = (index + 1) % slots();
    for (; turn_ != index; turn_ = (turn_ + 1) % slots()) {
      marks_.put_in(slot(turn_));
      queue_->note_loss("pages were lost on the way");
    }
    turn_ = (index + 1) % slots();
    if (is_lapped()) {
      // The page that is there now was not written on marks, so it cannot show a hole.
      if (size > closing.length) marks_.put_in(slot(index).first(size));
      return queue_->note_overrun(size);
    }
    const bool was_whole = is_whole(index, size);
    const std::optional<MutableBytes> copy = was_whole ? queue_->room_for(size) : std::nullopt;
    if (copy) std::ranges::copy(slot(index).first(size), copy->begin());
    marks_.put_in(slot(index).first(size));
    collect();
    if (closed_.empty()) return;  // It has started afresh.
    if (!was_whole) return queue_->note_loss("a page has a hole");
    if (!copy || is_lapped()) return queue_->note_overrun(size);
    queue_->push(*copy, origin_of(index, closing));
  }

  /// The board may have begun the next page of the oldest one's slot. A completion can trail the
  /// data that follows it, so a ring that can spare a slot does.
  [[nodiscard]] bool is_lapped() const {
    constexpr std::size_t kLeastToSpare = 8;
    return closed_.size() + (slots() >= kLeastToSpare ? 1 : 0) >= slots();
  }

  void finish(Ending ending) override {
    if (ending.fell_silent && !terms_.is_reliable &&
        marks_.any(slot(turn_).first(terms_.page_size.value_or(terms_.shape.slot_size)), 0,
                   /*is_there=*/false))
      queue_->note_loss("the board fell silent before the end of a page");
  }

  static constexpr const char* kCheckShape =
      "Give the number of slots, the slot size and the page size that the board uses";

  const Marks marks_{ring_.remote};
  std::deque<Completion> closed_;  ///< The first is being taken.
  std::size_t posted_ = 0;
  std::size_t held_ = 0;      ///< On RC, the pages that are closed and not yet given back.
  std::size_t in_a_row_ = 0;  ///< Completions since the queue was last empty.
  std::size_t turn_ = 0;
  bool has_begun_ = false;
};

}  // namespace

std::unique_ptr<InletReceiver> make_slots_receiver(const InletReceiver::Parts& parts) {
  return std::make_unique<SlotsReceiver>(parts);
}

}  // namespace fpgacm::data
