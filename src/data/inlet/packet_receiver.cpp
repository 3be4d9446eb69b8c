// An inlet on our own data engine. Each chunk is copied out of the ring before the next packet can
// land there, so no board overwrites what the reader has. When the reader has left no room, RC
// answers with an RNR NAK, and UC has a gap.
#include <algorithm>
#include <set>

#include "data/inlet/receiver.hpp"
#include "data/inlet/sequence.hpp"
#include "data/qp/request_tap.hpp"
#include "fpga_ref/data/regions.hpp"
#include "text/format.hpp"

namespace fpgacm::data {
namespace {

using ref::Segment;

/// What has been written since the last chunk, as offsets in the ring.
struct OpenChunk {
  [[nodiscard]] std::uint64_t size() const { return written > 0 ? high - low : 0; }

  std::uint64_t low = UINT64_MAX;
  std::uint64_t high = 0;
  std::uint64_t written = 0;
  std::uint64_t written_in_page = 0;  ///< Of those, within a fixed page size.
  std::uint64_t next = 0;             ///< Of the message that is arriving.
};

class PacketReceiver final : public InletReceiver, RequestTap {
 public:
  explicit PacketReceiver(const Parts& parts)
      : InletReceiver(parts), port_drops_(parts.port_drops) {
    endpoint_.set_tap(this);
  }
  ~PacketReceiver() override { endpoint_.set_tap(nullptr); }

 private:
  Result<> post_receives() override {
    const std::size_t longest =
        terms_.knows_slot_size ? terms_.shape.slot_size : ring_.bytes.size();
    return endpoint_.post_receive(0,
                                  ring_.bytes.first(terms_.layout == Layout::kSends ? longest : 0));
  }

  bool take_completions(Time now) override {
    rc_.look(now);
    return true;
  }

  Advice inspect(const mad::Packet& request, Psn expected) override {
    if (!outcome_.value_or(Result<>{})) return Advice::kDrop;
    ++signs_;
    if (!terms_.is_reliable) return follow_uc(request, expected) ? Advice::kTake : Advice::kDrop;
    const Psn psn = request.bth.psn;
    if (ref::is_before(psn, expected)) return inspect_resend(request, expected);
    if (!ref::is_before(psn, refused_.value_or(expected))) refused_ = psn;  // Until it is taken.
    if (psn != expected) return Advice::kTake;
    is_holding_back_ = !has_room_for(request);
    return is_holding_back_ ? Advice::kNotReady : Advice::kTake;
  }

  bool has_room_for(const mad::Packet& request) {
    const std::optional<Segment> segment = ref::segment_of(mad::operation_of(request.bth.opcode));
    if (!segment || !closes(*segment)) return true;
    const std::uint64_t size = terms_.page_size.value_or(with(request, *segment).size());
    return size > ring_.bytes.size() || queue_->room_for(size);
  }

  // The queue pair would acknowledge it, and throw it away.
  Advice inspect_resend(const mad::Packet& request, Psn expected) {
    if (rc_.take_resend(request, expected)) return Advice::kTake;
    fail(fmt::format("the board sent new data with PSN {}, where {} was due: it has started anew, "
                     "or from another PSN than ours",
                     request.bth.psn, expected),
         "Set the board up again, with our first PSN");
    return Advice::kDrop;
  }

  bool follow_uc(const mad::Packet& request, Psn expected) {
    if (!uc_) uc_.emplace(expected);
    const UcSequence::Order order = uc_->take(request);
    constexpr unsigned kMostCopiesInARow = 16;
    copies_in_a_row_ = order == UcSequence::Order::kOld ? copies_in_a_row_ + 1 : 0;
    if (copies_in_a_row_ > 0) queue_->note_duplicate();
    if (copies_in_a_row_ == kMostCopiesInARow + 1)
      queue_->note_loss(
          "many packets came again, and were left out: the board may have started anew");
    if (order == UcSequence::Order::kAfterLoss) lose("packets were lost on the way");
    return order != UcSequence::Order::kOld;
  }

  void note(const mad::Packet& request, bool was_taken) override {
    const std::optional<Segment> segment = ref::segment_of(mad::operation_of(request.bth.opcode));
    if (segment && !fits_layout(request, *segment)) return;
    while (const std::optional<Completion> used = endpoint_.poll()) take(*used);
    if (was_taken && terms_.is_reliable) note_taken_on_rc(request);
    if (was_taken) return take(request, *segment);
    if (segment) check_reach(request, *segment);
    if (!terms_.is_reliable) lose("a packet did not fit its message");
  }

  void note_taken_on_rc(const mad::Packet& request) {
    rc_.note_taken(request);
    if (refused_ == request.bth.psn) refused_.reset();
    mended_drops_ = port_drops_();
  }

  bool fits_layout(const mad::Packet& request, Segment segment) {
    const bool is_send = segment.op == Work::Op::kSend;
    if (is_send == (terms_.layout == Layout::kSends) || request.payload.empty()) return true;
    fail(fmt::format("the board sent {}, and the layout is {}",
                     is_send ? "a SEND" : "an RDMA WRITE", to_string(terms_.layout)),
         is_send ? "Choose the layout sends"
                 : "Choose the layout slots if WRITEs with immediate data close its pages, or else "
                   "writes");
    return false;
  }

  void take(const Completion& used) {
    if (used.status == Completion::Status::kTooLong) {
      fail("the board sent a SEND that is longer than a slot",
           "Give a larger slot size, or a larger ring");
    } else if (used.status == Completion::Status::kSuccess) {
      if (auto posted = post_receives(); !posted) end(posted);
    }
  }

  // On UC too: a board that is set up wrongly does not mend itself.
  void check_reach(const mad::Packet& request, Segment segment) {
    const mad::Reth& reth = request.reth;
    const ref::Region ring{ring_.bytes, ring_.remote.address, ring_.remote.rkey,
                           Access::kRemoteWrite};
    if (segment.op != Work::Op::kWrite || !segment.first ||
        ref::translate(std::span{&ring, 1}, reth, Access::kRemoteWrite)) {
      return;
    }
    fail(fmt::format("the board wrote {} bytes at {:#x} with R_Key {:#x}, and the ring has {} "
                     "bytes at {:#x} with R_Key {:#x}",
                     reth.dma_length, reth.virtual_address, reth.rkey, ring.bytes.size(),
                     ring.address, ring.rkey),
         "Give the board the ring's address and R_Key, or give the ring the board's and enough "
         "room");
  }

  [[nodiscard]] bool closes(Segment segment) const {
    return segment.last && (segment.immediate || terms_.layout != Layout::kSlots);
  }

  [[nodiscard]] OpenChunk with(const mad::Packet& request, Segment segment) const {
    OpenChunk open = open_;
    if (segment.first) {
      open.next =
          segment.op == Work::Op::kSend ? 0 : request.reth.virtual_address - ring_.remote.address;
    }
    if (!request.payload.empty()) add_to(open, request.payload.size());
    return open;
  }

  void add_to(OpenChunk& open, std::uint64_t size) const {
    const std::uint64_t page_size = terms_.page_size.value_or(0);
    const std::uint64_t rest = page_size - std::min(page_size, open.next % terms_.shape.slot_size);
    open.written_in_page += std::min(rest, size);
    open.low = std::min(open.low, open.next);
    open.next += size;
    open.high = std::max(open.high, open.next);
    open.written += size;
  }

  void take(const mad::Packet& request, Segment segment) {
    const bool is_first = open_.written == 0;
    if (!is_first && segment.first && closes(segment)) pad_ahead_of(request);
    open_ = with(request, segment);
    if (has_hole_ && is_first && open_.written > 0) has_hole_ = !starts_page(open_.low);
    has_plain_writes_ |= segment.last && !segment.immediate && !request.payload.empty();
    if (closes(segment)) {
      if (!std::exchange(has_hole_, false) && open_.written > 0)
        close(segment.immediate ? std::optional{request.immediate.data} : std::nullopt);
      open_ = {};
    } else if (open_.written > 2 * ring_.bytes.size()) {
      fail_for_no_page();
    }
  }

  // Holoscan writes a frame's metadata at the next multiple of its size, and nothing between.
  void pad_ahead_of(const mad::Packet& closing) {
    constexpr std::uint64_t kMetadataSize = 128;
    const std::uint64_t at = closing.reth.virtual_address - ring_.remote.address;
    const std::uint64_t padding = at - open_.high;
    if (closing.payload.size() != kMetadataSize || at % kMetadataSize != 0 ||
        padding >= kMetadataSize) {
      return;
    }
    std::ranges::fill(ring_.bytes.subspan(open_.high, padding), 0);
    open_.next = open_.high;
    add_to(open_, padding);
  }

  void lose(const char* why) {
    queue_->note_loss(why);
    open_ = {};
    has_hole_ = terms_.layout == Layout::kSlots;
  }

  /// Whether a WRITE here, just after a loss, is known to be the first of its page.
  [[nodiscard]] bool starts_page(std::uint64_t offset) const {
    if (!page_starts_.empty() && !has_plain_writes_) return true;
    return terms_.knows_slot_size ? offset % terms_.shape.slot_size == 0
                                  : offset == 0 || page_starts_.contains(offset);
  }

  void close(std::optional<std::uint32_t> immediate) {
    constexpr std::size_t kMostPageStarts = 4096;
    if (terms_.layout == Layout::kSlots && page_starts_.size() < kMostPageStarts)
      page_starts_.insert(open_.low);
    const std::optional<Bytes> chunk = closed_bytes();
    if (!chunk) return;
    const std::optional<MutableBytes> copy = queue_->room_for(chunk->size());
    if (!copy) return queue_->note_overrun(chunk->size());
    std::ranges::copy(*chunk, copy->begin());
    queue_->push(*copy, {static_cast<std::size_t>(chunk->data() - ring_.bytes.data()), immediate});
  }

  std::optional<Bytes> closed_bytes() {
    const std::size_t slot_size = terms_.shape.slot_size;
    if (terms_.page_size && open_.low / slot_size == (open_.high - 1) / slot_size) {
      if (open_.written_in_page >= *terms_.page_size)
        return ring_.bytes.subspan(open_.low / slot_size * slot_size, *terms_.page_size);
      queue_->note_loss("the board closed a page of which it had written only a part");
      return std::nullopt;
    }
    if (!terms_.page_size && open_.size() <= open_.written)
      return ring_.bytes.subspan(open_.low, open_.size());
    fail(fmt::format(
             "the WRITEs of a page have {} bytes from offset {} to {} of the ring, which is not {}",
             open_.written, open_.low, open_.high,
             terms_.page_size ? "inside one slot" : "one piece"),
         "Give the slot size and the page size that the board uses");
    return std::nullopt;
  }

  void fail_for_no_page() {
    fail(fmt::format("{} bytes were written, and no WRITE with immediate data closed a page",
                     open_.written),
         "Choose the layout writes, if the board sends none");
  }

  void finish(Ending ending) override {
    if (const char* why = terms_.is_reliable ? loss_at_end_of_rc(ending) : loss_at_end_of_uc())
      queue_->note_loss(why);
    if (open_.written == 0) return;
    if (terms_.layout == Layout::kSlots && page_starts_.empty() && !has_hole_ && !refused_)
      return fail_for_no_page();
    if (ending.fell_silent) queue_->note_loss("the board fell silent before the end of a chunk");
  }

  // A drop with a packet behind it has left a hole in the PSNs.
  [[nodiscard]] const char* loss_at_end_of_uc() const {
    return uc_ && port_drops_() > uc_->skipped() ? kLastWereDropped : nullptr;
  }

  // What a stop cuts off would have been sent again, unless the board has long got nowhere.
  [[nodiscard]] const char* loss_at_end_of_rc(Ending ending) const {
    if (!outcome_.value_or(Result<>{})) return nullptr;  // The failure says more.
    const bool is_stuck = !is_holding_back_ && ending.now >= after(rc_.went_on_at(), kQuiet);
    if (!ending.fell_silent && !is_stuck) return nullptr;
    if (queue_->has_had_data() && port_drops_() > mended_drops_) return kLastWereDropped;
    if (refused_) return "the board never sent again what we had asked for";
    if (!rc_.has_spent_retries()) return nullptr;
    return "the board spent its retries before our ACK came, and sent no more";
  }

  static constexpr const char* kLastWereDropped =
      "the last packets were damaged, too long, or more than the socket holds";

  CountDrops port_drops_;
  RcSequence rc_;
  std::optional<Psn> refused_;  ///< On RC, the latest that has come and is not yet taken.
  std::uint64_t mended_drops_ = 0;
  bool is_holding_back_ = false;
  std::optional<UcSequence> uc_;
  unsigned copies_in_a_row_ = 0;
  OpenChunk open_;
  bool has_hole_ = false;  ///< The open page may lack its start.
  bool has_plain_writes_ = false;
  std::set<std::uint64_t> page_starts_;
};

}  // namespace

std::unique_ptr<InletReceiver> make_packet_receiver(const InletReceiver::Parts& parts) {
  return std::make_unique<PacketReceiver>(parts);
}

}  // namespace fpgacm::data
