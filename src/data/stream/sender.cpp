#include "data/stream/sender.hpp"

#include <algorithm>
#include <bit>
#include <chrono>
#include <utility>

#include "data/stream/record.hpp"
#include "port/icrc.hpp"
#include "text/format.hpp"

namespace fpgacm::data {
namespace {

// Whatever ring a peer offers, these bound what we allocate for it.
constexpr std::size_t kLargestChunk = std::size_t{4} << 20U;
constexpr std::size_t kMostStaging = std::size_t{16} << 20U;
constexpr std::size_t kReportBuffers = 4;
constexpr std::size_t kMostBuffers = Depths{}.send - kReportBuffers;
/// An adapter's memory is locked, and its round trip is short.
constexpr std::size_t kMostLockedBuffers = 8;
constexpr std::uint64_t kReportId = 1;

/// How long a chunk that is not full waits for more.
constexpr Duration kLinger = std::chrono::milliseconds{2};
/// How far a paced sender may catch up after it was held back.
constexpr Duration kLongestBurst = std::chrono::milliseconds{5};
/// However low its rate, a paced sender sends about this often.
constexpr std::uint64_t kLeastChunksASecond = 10;
/// In a smaller slot, a chunk's header would take a tenth of the ring or more.
constexpr std::size_t kSmallestSlotAskedFor = 1024;
/// However low the rate, a fragment has more data than header.
constexpr std::size_t kLeastRoomForFrames = 128;
/// Nothing acknowledges the end on UC, so it goes more than once.
constexpr unsigned kUnreliableEnds = 3;

/// The most data that the rate lets a chunk have.
std::size_t paced_size(std::uint64_t rate) {
  if (rate == 0) return kLargestChunk;
  return std::clamp<std::uint64_t>(rate / kLeastChunksASecond, 1, kLargestChunk);
}

ref::StreamTraits traits_of(const Source& source, std::uint64_t rate) {
  const std::size_t longest = std::max(std::bit_floor(paced_size(rate)), kSmallestSlotAskedFor);
  return {.length = source.size().value_or(mad::kUnknownLength),
          .longest_chunk = static_cast<std::uint32_t>(longest),
          .sends_crc = !source.is_endless(),
          .answers_probes = true,
          .has_frames = source.has_frames()};
}

}  // namespace

Result<std::unique_ptr<SourceSender>> SourceSender::open(Endpoint& endpoint, Bytes request,
                                                         std::unique_ptr<Source> source,
                                                         const SenderOptions& options) {
  const auto ring = read_record(request, mad::BufferKind::kMemory);
  if (!ring) return telling_peer(ring.error(), ring.error().cause);
  if (const char* fault =
          ref::StreamSender::find_fault(*ring, endpoint.type(), traits_of(*source, options.rate))) {
    return telling_peer({ErrorCode::kUnsupported, fault}, fault);
  }
  std::unique_ptr<SourceSender> sender{
      new SourceSender{endpoint, *ring, std::move(source), options}};
  if (auto prepared = sender->prepare(); !prepared) return prepared.error();
  return sender;
}

SourceSender::SourceSender(Endpoint& endpoint, const mad::BufferRecord& ring,
                           std::unique_ptr<Source> source, const SenderOptions& options)
    : endpoint_(endpoint),
      source_(std::move(source)),
      options_(options),
      traits_(traits_of(*source_, options.rate)),
      ring_(ring, endpoint.type(), traits_) {}

Result<> SourceSender::prepare() {
  const std::size_t size = std::min<std::uint64_t>(ring_.slot_size(), kLargestChunk);
  const std::size_t count =
      std::min<std::uint64_t>({ring_.ring_size() / ring_.slot_size(), kMostStaging / size,
                               endpoint_.verbs() != nullptr ? kMostLockedBuffers : kMostBuffers});
  const auto staging =
      endpoint_.allocate(count * size + kReportBuffers * mad::ChunkHeader::kSize, Access::kLocal);
  if (!staging) return staging.error();
  chunks_ = {staging->bytes.first(count * size), size, count};
  reports_ = {staging->bytes.subspan(count * size), mad::ChunkHeader::kSize, kReportBuffers};
  for (unsigned i = 0; i < mad::kSenderReceives; ++i) {
    if (auto posted = endpoint_.post_receive(0, {}); !posted) return posted;
  }
  return {};
}

std::vector<std::uint8_t> SourceSender::announcement() const {
  return write_record(ring_.announcement(traits_));
}

Result<> SourceSender::on_completion(const Completion& completion) {
  if (completion.kind == Completion::Kind::kWork) {
    --(completion.id == kReportId ? reports_ : chunks_).in_flight;
    const bool all_sent = ends_sent_ == (endpoint_.type() == QpType::kUc ? kUnreliableEnds : 1);
    // On RC the reports behind the end do not matter; on UC they repeat it.
    delivered_ |= all_sent && chunks_.in_flight == 0 &&
                  (endpoint_.type() == QpType::kRc || reports_.in_flight == 0);
    return {};
  }
  if (!completion.immediate && ring_.has_flags()) {
    ++probes_;
    owes_report_ = true;
  } else if (!completion.immediate || !ring_.take_credit(*completion.immediate)) {
    return Error{ErrorCode::kProtocol, "the receiver freed a slot that was never written"};
  }
  // A credit that a probe follows is a stop's.
  is_confirmed_ = completion.immediate && ends_sent_ > 0 && ring_.in_use() == 0;
  return endpoint_.post_receive(0, {});
}

Result<> SourceSender::on_turn(Time now) {
  if (auto alive = watch_receiver(now); !alive) return alive;
  send_at_ = kNever;
  starved_ = false;
  Result<bool> stepped = true;
  while (stepped && *stepped) stepped = step(now);
  return stepped ? Result<>{} : stepped.error();
}

Time SourceSender::next_turn() const {
  return std::min(send_at_, watchdog_ ? watchdog_->next_look() : kNever);
}

// On RC we probe. On UC the receiver does, if it takes flags; if not, nothing shows that it lives.
Result<> SourceSender::watch_receiver(Time now) {
  if (!watchdog_) {
    const bool shows_life =
        endpoint_.type() == QpType::kUc ? ring_.has_flags() : endpoint_.can_probe();
    if (shows_life) watchdog_.emplace(options_.liveness, now);
  }
  if (!watchdog_ || now < watchdog_->next_look()) return {};
  const bool we_probe = endpoint_.type() == QpType::kRc;
  const auto finding = watchdog_->look(now, we_probe ? endpoint_.signs_of_life() : probes_);
  if (finding == Watchdog::Finding::kSilent && we_probe) endpoint_.probe();
  if (finding != Watchdog::Finding::kDead) return {};
  receiver_is_dead_ = true;
  return Error{ErrorCode::kTimedOut, "the receiver has stopped showing signs of life",
               "Check that it still runs, and that its link is up"};
}

Result<bool> SourceSender::step(Time now) {
  const auto went_on = [](const Result<>& sent) {
    return sent ? Result<bool>{true} : sent.error();
  };
  const unsigned ends = endpoint_.type() == QpType::kUc ? kUnreliableEnds : 1;
  // With flags a report repeats the end, since one more chunk would overwrite a slot.
  const bool repeats_end = ends_sent_ > 0 && ends_sent_ < ends && ring_.has_flags();
  if (owes_report_ || repeats_end) {
    if (!reports_.has_free()) return false;
    if (repeats_end) ++ends_sent_;
    return went_on(send_report());
  }
  if (ends_sent_ == ends || !chunks_.has_free()) return false;
  if (filled_ == 0 && source_->dropped() > 0) {
    skipped_ += source_->dropped();
    ring_.skip(source_->take_dropped());
    owes_report_ = !ring_.runs_free();  // A chunk's header would tell of it.
    return true;
  }
  if (auto filled = fill(now); !filled) return filled.error();
  if (filled_ == 0 && source_->dropped() > 0) return true;
  if (filled_ == 0 && source_->ended()) return went_on(send_end());
  const bool was_stalled = std::exchange(is_stalled_, filled_ > 0 && !ring_.has_room());
  if (is_stalled_ && !was_stalled) ++stalls_;
  if (const Time due = when_to_send(); due > now) {
    send_at_ = due;
    return false;
  }
  pace(now);
  return went_on(send_chunk());
}

Result<> SourceSender::fill(Time now) {
  if (filled_ == 0) first_byte_at_ = now;
  const MutableBytes data = chunks_.next().subspan(ring_.header_size(), capacity());
  while (!is_full() && !source_->ended() && source_->dropped() == 0) {
    const auto count = source_->read(data.subspan(filled_));
    if (!count) return count.error();
    starved_ = *count == 0 && !source_->ended();
    if (starved_) break;
    filled_ += *count;
  }
  return {};
}

// Unless chunks are packed, a short one takes a whole slot. So once the reader falls behind, only
// full ones go, and the whole of the ring's memory absorbs its stall.
bool SourceSender::saves_slots() const {
  return !ring_.is_packed() && ring_.in_use() > ring_.ring_size() / mad::kCreditShare;
}

std::size_t SourceSender::capacity() const {
  const std::size_t room = chunks_.size - ring_.header_size();
  const std::size_t least = traits_.has_frames ? kLeastRoomForFrames : 1;
  return saves_slots() ? room : std::min(room, std::max(paced_size(options_.rate), least));
}

bool SourceSender::is_full() const {
  return filled_ > 0 && filled_ + source_->wanted_room() > capacity();
}

Time SourceSender::when_to_send() const {
  if (filled_ == 0 || !ring_.has_room()) return kNever;
  if (is_full() || source_->ended() || source_->dropped() > 0) return paced_until_;
  return saves_slots() ? kNever : std::max(paced_until_, after(first_byte_at_, kLinger));
}

void SourceSender::pace(Time now) {
  if (options_.rate == 0) return;
  const std::chrono::duration<double> takes{static_cast<double>(filled_) /
                                            static_cast<double>(options_.rate)};
  paced_until_ = std::max(paced_until_, now - kLongestBurst) + std::chrono::round<Duration>(takes);
}

Result<> SourceSender::send_chunk() {
  sent_ += filled_;
  const MutableBytes chunk = chunks_.next().first(ring_.header_size() + std::exchange(filled_, 0));
  if (traits_.sends_crc && !ring_.runs_free()) {
    crc_ = port::fast_crc32(crc_, chunk.data(), chunk.size());
  }
  return post(chunks_, ring_.write(chunk));
}

Result<> SourceSender::send_end() {
  ++ends_sent_;
  if (ring_.runs_free()) return send_chunk();
  return post(chunks_, {.op = Work::Op::kSend, .immediate = crc_});
}

Result<> SourceSender::send_report() {
  owes_report_ = false;
  const std::uint64_t dropped =
      traits_.has_frames ? source_->dropped_frames() : skipped_ + source_->dropped();
  ring_.count_drop(dropped - ring_.dropped());
  return post(reports_, ring_.report(reports_.next(), /*has_ended=*/ends_sent_ > 0));
}

Result<> SourceSender::post(Buffers& buffers, Work work) {
  if (&buffers == &reports_) work.id = kReportId;
  ++buffers.in_flight;
  buffers.index = (buffers.index + 1) % buffers.count;
  return endpoint_.post(work);
}

std::optional<Dropped> SourceSender::on_end() {
  // An ACK shows only that the bytes lie in the ring. On UC the receiver leaves as the end comes.
  const bool is_read =
      endpoint_.type() == QpType::kRc ? is_confirmed_ : delivered_ && !receiver_is_dead_;
  if (is_read || !source_->is_shared()) return std::nullopt;
  source_->put_back(chunks_.next().subspan(ring_.header_size(), filled_));
  if (sent_ == 0) return std::nullopt;
  const std::uint64_t unconfirmed = ring_.runs_free() ? sent_ : std::min(sent_, ring_.in_use());
  return Dropped{.sent = sent_, .unconfirmed = unconfirmed, .kept = std::exchange(filled_, 0)};
}

AppFactory stream_sender(SourceFactory sources, const SenderOptions& options) {
  return [sources = std::move(sources), options](Endpoint& endpoint,
                                                 Bytes request) -> Result<OpenedApp> {
    // A peer that offers no buffer may still try the handshake.
    if (!mad::find_buffer_record(request)) return OpenedApp{};
    auto source = sources();
    if (!source) return source.error();
    auto sender = SourceSender::open(endpoint, request, std::move(*source), options);
    if (!sender) return sender.error();
    std::vector<std::uint8_t> announcement = (*sender)->announcement();
    return OpenedApp{std::move(*sender), std::move(announcement)};
  };
}

}  // namespace fpgacm::data
