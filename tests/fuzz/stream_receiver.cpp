// A stream's receiver, rings and reader, with a sender that may say and write anything, and a user
// who reads, keeps and stops when it likes. What is lent must lie in the ring, every offset must be
// accounted for, no queue may overflow, and a stop must end it.
#include <algorithm>
#include <chrono>
#include <cstddef>
#include <cstdint>
#include <deque>
#include <memory>
#include <optional>
#include <utility>
#include <vector>

#include "data/stream/receiver.hpp"
#include "data/stream/record.hpp"
#include "host/stream/reader.hpp"
#include "tape.hpp"

namespace fpgacm::fuzz {
namespace {

using namespace std::chrono_literals;

constexpr data::RingShape kShape{.slot_size = 512, .slots = 9};
constexpr std::uint32_t kReceives = 16;
constexpr std::size_t kHeaderSize = mad::ChunkHeader::kSize;
constexpr Duration kLiveness = 1s;

/// It keeps only the rules that an adapter enforces whatever the peer does.
class ScriptedQp final : public data::Endpoint {
 public:
  explicit ScriptedQp(QpType type) : type_(type) {}

  [[nodiscard]] Qpn qpn() const override { return {}; }
  [[nodiscard]] QpType type() const override { return type_; }
  Result<> activate(const QpAttributes& /*attributes*/) override { return {}; }
  void stop() override {}
  Result<> reset() override { return {}; }
  Result<data::Memory> allocate(std::size_t size, Access /*access*/) override {
    return data::Memory{buffers_.emplace_back(size), {}};
  }
  Result<data::Memory> expose(MutableBytes bytes, Access /*access*/,
                              const data::Exposure& /*as*/) override {
    return data::Memory{bytes, {}};
  }
  Result<> post_receive(std::uint64_t /*id*/, MutableBytes buffer) override {
    receives_.push_back(buffer);
    require(receives_.size() <= kReceives);
    return {};
  }
  Result<> post(const Work& work) override {
    work_.push_back(work.id);
    require(work_.size() <= mad::kSenderReceives + 1);
    return {};
  }
  std::optional<Completion> poll() override {
    if (completions_.empty()) return std::nullopt;
    const Completion oldest = completions_.front();
    completions_.pop_front();
    return oldest;
  }

  void arrive(Completion::Kind kind, std::uint32_t length, std::optional<std::uint32_t> immediate,
              const mad::ChunkHeader& report = {}) {
    if (receives_.empty()) return;
    static_cast<void>(mad::encode_at(report, receives_.front()));
    receives_.pop_front();
    completions_.push_back({.kind = kind, .length = length, .immediate = immediate});
  }
  void complete_work(Completion::Status status) {
    if (work_.empty()) return;
    completions_.push_back({.status = status, .id = work_.front()});
    work_.pop_front();
  }

 private:
  QpType type_;
  std::deque<std::vector<std::uint8_t>> buffers_;
  std::deque<MutableBytes> receives_;
  std::deque<std::uint64_t> work_;
  std::deque<Completion> completions_;
};

class Session {
 public:
  explicit Session(Tape& tape) : tape_(tape) {}

  void run() {
    connect();
    while (!tape_.ended() && !reader_.has_ended()) act();
    if (receiver_) {
      receiver_->stop(now_);
      receiver_->catch_up(now_ + kLiveness);
      require(receiver_->outcome().has_value());
      end_connection(/*reconnects=*/false);
    }
    reader_.finish({});
    for (std::size_t i = 0; !reader_.has_ended(); ++i) {
      require(i < 4 * kShape.size());
      read();
    }
  }

 private:
  static ReceiveOptions draw_options(Tape& tape) {
    ReceiveOptions options{.allow_gaps = tape.byte() % 2 == 0};
    if (const std::uint8_t limit = tape.byte(); limit > 200) options.max_bytes = (limit - 201) * 50;
    return options;
  }

  std::uint64_t wide(std::uint64_t usual) {
    const std::uint8_t choice = tape_.byte();
    if (choice < 200) return usual;
    return choice < 230 ? usual + tape_.near(1) : ~std::uint64_t{tape_.near(1)} >> (choice % 8U);
  }

  void connect() {
    const std::uint8_t bits = tape_.byte();
    qp_ = std::make_unique<ScriptedQp>(bits % 4 == 3 ? QpType::kUc : QpType::kRc);
    receiver_ = std::move(*data::StreamReceiver::open(*qp_, {memory_, {}}, kShape, kReceives));
    const mad::BufferRecord record{
        .kind = mad::BufferKind::kStream,
        .stream_version = static_cast<std::uint8_t>(tape_.near(mad::kStreamVersion)),
        .free_running = (bits & 1U) != 0,
        .has_flags = (bits & 4U) != 0,
        .slot_shift = static_cast<std::uint8_t>(tape_.near(mad::kLeastSlotShift) % 32),
        .length = (bits & 8U) != 0 ? wide(tape_.byte() * 10U) : mad::kUnknownLength,
        .rkey = tape_.near((bits >> 4U & 1U) | (bits >> 5U & 3U) << 16U)};
    auto ring = receiver_->begin(data::write_record(record), {kLiveness, bits >= 128}, now_);
    if (!ring) {
      receiver_.reset();
      return reader_.finish(ring.error());
    }
    terms_ = (*ring)->terms();
    next_ = {};
    reader_.begin(std::move(*ring));
  }

  void act() {
    const std::uint8_t action = tape_.byte() % 16;
    if (action < 3) return read();
    if (action < 5) return give_back();
    if (!receiver_) {
      if (reader_.is_paused() && reader_.is_ring_free()) connect();
      return;
    }
    switch (action) {
      case 5: return report();
      case 6: return write_header(draw_header());
      case 7: return qp_->complete_work(static_cast<Completion::Status>(tape_.near(0) % 8));
      case 8: return do_something_rare();
      case 9:
      case 10: return catch_up();
      default: return write_chunk();
    }
  }

  void do_something_rare() {
    switch (tape_.byte() % 4) {
      case 0: return receiver_->stop(now_);
      case 1: now_ += tape_.byte() * 2ms; return;
      case 2: return qp_->arrive(Completion::Kind::kReceived, 0, tape_.near(0));
      default: return end_connection(/*reconnects=*/true);
    }
  }

  mad::ChunkHeader draw_header() {
    const std::uint8_t bits = tape_.byte();
    return {tape_.near(next_.number), bits > 240, wide(next_.offset), bits % 2 == 1};
  }

  void write_header(const mad::ChunkHeader& header) {
    const std::size_t slot = tape_.near(next_.number) % terms_.shape.slots;
    static_cast<void>(
        mad::encode_at(header, MutableBytes{memory_}.subspan(slot * terms_.shape.slot_size)));
  }

  void write_chunk() {
    const std::uint32_t length = tape_.near(100);
    if (terms_.runs_free) {
      const mad::ChunkHeader header = draw_header();
      write_header(header);
      next_.offset = header.offset - kHeaderSize;
    }
    next_.number = tape_.near(next_.number);
    qp_->arrive(Completion::Kind::kWritten, length, next_.number++);
    next_.offset += length;
  }

  void report() {
    next_ = draw_header();
    qp_->arrive(Completion::Kind::kReceived, tape_.near(kHeaderSize), std::nullopt, next_);
  }

  void catch_up() {
    receiver_->catch_up(now_);
    if (receiver_->outcome() || reader_.has_given_up()) end_connection(/*reconnects=*/true);
  }

  void end_connection(bool reconnects) {
    receiver_->drain();
    const Result<> outcome = receiver_->outcome().value_or(Error{ErrorCode::kDisconnected, "gone"});
    if (outcome || receiver_->was_violated() || reader_.has_given_up() || !reconnects) {
      reader_.finish(outcome);
    } else {
      reader_.pause("gone");
    }
    receiver_.reset();
  }

  void read() {
    const auto next = reader_.next();
    if (!next || !*next) return;
    const host::Delivery& delivery = **next;
    for (const Gap& gap : delivery.gaps) {
      require(gap.offset <= position_ && gap.length <= UINT64_MAX - gap.offset);
      if (gap.offset == position_) position_ += gap.length;
      has_had_gap_ = true;
    }
    require(delivery.offset == position_ && delivery.bytes.size() <= UINT64_MAX - position_);
    require(!reader_.has_ended() || options_.allow_gaps || !has_had_gap_);
    require(!reader_.has_ended() || !was_spoilt_);
    position_ += delivery.bytes.size();
    if (!delivery.loan) return;
    require(!delivery.bytes.empty() && delivery.bytes.data() >= memory_.data() &&
            delivery.bytes.data() + delivery.bytes.size() <= memory_.data() + memory_.size());
    kept_.emplace_back(*delivery.loan, delivery.bytes.size());
  }

  void give_back() {
    if (kept_.empty()) return;
    std::swap(kept_[tape_.byte() % kept_.size()], kept_.back());
    const bool intact = reader_.give_back(kept_.back().first, kept_.back().second);
    was_spoilt_ |= !intact && !terms_.runs_free;
    kept_.pop_back();
  }

  Tape& tape_;
  const ReceiveOptions options_ = draw_options(tape_);
  std::vector<std::uint8_t> memory_ = std::vector<std::uint8_t>(kShape.size());
  host::StreamReader reader_{options_, {.ring_size = kShape.size()}};
  std::unique_ptr<ScriptedQp> qp_;
  std::unique_ptr<data::StreamReceiver> receiver_;
  data::StreamTerms terms_;
  Time now_{};
  mad::ChunkHeader next_;  ///< As an honest sender would have it.
  std::uint64_t position_ = 0;
  bool has_had_gap_ = false;
  bool was_spoilt_ = false;
  std::vector<std::pair<std::uint64_t, std::size_t>> kept_;
};

}  // namespace
}  // namespace fpgacm::fuzz

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  fpgacm::fuzz::Tape tape{{data, size}};
  fpgacm::fuzz::Session{tape}.run();
  return 0;
}
