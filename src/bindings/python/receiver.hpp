// Python's Stream.
#pragma once

#include <algorithm>
#include <array>
#include <chrono>
#include <memory>
#include <optional>
#include <thread>
#include <utility>
#include <vector>

#include <fpgacm/stream.hpp>

#include "bindings/python/chunks.hpp"
#include "bindings/python/frame_cursor.hpp"
#include "bindings/python/waiting.hpp"
#include "host/stream/reader.hpp"

namespace fpgacm::python {

/// The GIL guards its members.
class Receiver {
 public:
  /// With `kNext` and `kLoop`, a later call gives the chunk back.
  enum class Call : std::uint8_t { kRead, kNext, kLoop, kFrames };

  Receiver(std::shared_ptr<SharedHost> host, std::shared_ptr<Buffer> memory, Stream stream)
      : host_(std::move(host)), memory_(std::move(memory)), stream_(std::move(stream)) {}

  /// An inlet's ring may be so short that a loop's last view would hold up the next chunk for ever.
  void copy_chunks_if_few(std::size_t largest_chunk) {
    copies_ = stream_.status().ring_size / largest_chunk < kMostPassed + 2;
  }

  Stream& stream() { return stream_; }
  [[nodiscard]] bool is_embedded() const { return host_->is_embedded(); }
  [[nodiscard]] const std::shared_ptr<FrameCursor>& cursor() const { return cursor_; }
  void interrupt_loop() { unseen_->interrupt_loop(); }

  [[nodiscard]] bool ended() const { return has_ended_ && !is_ahead(); }
  /// There is something to read that the Stream no longer has.
  [[nodiscard]] bool is_ahead() const {
    return unseen_->lost() || cursor_->has_more() || (taken_ && !has_ended_);
  }
  [[nodiscard]] bool is_ready() const { return is_ahead() || (!has_ended_ && stream_.ready()); }

  void await_connection() {
    Result<> connected;
    host_->try_for(kForever, [&](Milliseconds time) {
      const bool was_ready = stream_.ready();  // Or else a timeout may only be this attempt's.
      connected = stream_.wait_connected(time);
      return was_ready || !timed_out(connected);
    });
    must(connected);
  }

  int descriptor() {
    if (descriptor_ < 0) descriptor_ = must(stream_.descriptor());
    return descriptor_;
  }

  void expect_frames() const {
    const StreamStatus status = stream_.status();
    if (status.connections > 0 && !status.has_frames) refuse_plain_bytes();
  }

  /// False at the timeout. Otherwise `offer`, or for frames `refill`, must come next.
  bool await_chunk(Call call, Milliseconds timeout) {
    return host_->repeat(timeout, [&](Milliseconds time) {
      if (is_at_hand(call)) return true;
      fetch(time);
      return is_at_hand(call);
    });
  }

  /// Null at the end.
  std::unique_ptr<OfferedChunk> offer(Call call) {
    std::shared_ptr<SharedChunk> shared = unseen_->lost();
    if (!shared) shared = share_taken();
    if (!shared) return nullptr;
    std::erase(passed_, shared);
    if (call == Call::kNext || call == Call::kLoop) passed_.push_back(shared);
    return std::make_unique<OfferedChunk>(std::move(shared), unseen_, call == Call::kLoop);
  }

  std::unique_ptr<OfferedChunk> take(Call call, Milliseconds timeout) {
    if (!await_chunk(call, timeout)) fail(waited_in_vain(timeout, "data"));
    return offer(call);
  }

  /// Gives the cursor the next chunk, unless another thread has. False at the end.
  bool refill() {
    if (cursor_->has_more()) return true;
    const auto offered = offer(Call::kFrames);
    if (offered) cursor_->load(offered->see(), stream_.status());
    return offered != nullptr;
  }

  /// Raises the error that the stream ends in, unless this thread has had it. Otherwise it returns
  /// whether the board answered the disconnection.
  Result<> close(Milliseconds timeout) {
    stream_.stop();
    Result<> closed;
    const auto attempt = [&](Milliseconds time) {
      closed = stream_.close(time);
      return !timed_out(closed);
    };
    host_->wait(timeout, "the board to show that it is there",
                [&](Milliseconds time) { return attempt(time) || stream_.outcome(); });
    const Result<> outcome = stream_.outcome().value_or(closed);
    if (timed_out(closed) && !timed_out(outcome))
      host_->try_for(std::min(timeout, kDefaultTimeout), attempt);
    const Result<> verdict = outcome ? own_verdict() : outcome;
    if (!verdict && told_ != std::this_thread::get_id()) raise_ending(verdict.error());
    return closed;
  }

 private:
  /// How many chunks a loop may be ahead of its oldest view. Our stream has eight slots or more.
  static constexpr std::size_t kMostPassed = 3;
  /// For an event loop to drop the result of a future that was cancelled.
  static constexpr Milliseconds kLongestDoubt{500};
  /// Between looks at what another thread does.
  static constexpr Milliseconds kLook{1};

  static bool is_end(const Result<Chunk>& chunk) {
    return !chunk || (chunk->bytes().empty() && chunk->gaps().empty());
  }

  /// On what the Stream has given us, and Python has not had.
  [[nodiscard]] Result<> own_verdict() const {
    const bool holds_data = unseen_->lost() || cursor_->has_more() || (taken_ && !is_end(*taken_));
    return holds_data && stream_.status().size ? Result<>{host::stopped_short()} : Result<>{};
  }

  bool is_at_hand(Call call) {
    await_futures();
    if (cursor_->has_more()) {
      if (call == Call::kFrames) return true;
      refuse("frames() is part of the way through a chunk", "Go on with frames()");
    }
    if (call == Call::kFrames) expect_frames();
    if (unseen_->lost()) return true;
    give_back_passed();
    call == Call::kFrames ? cursor_->make_room() : cursor_->let_go();
    if (call != Call::kRead) expect_room();
    return taken_.has_value();
  }

  void await_futures() {
    for (Milliseconds waited{0}; unseen_->is_in_doubt(); waited += kLook) {
      if (waited >= kLongestDoubt) return unseen_->stop_waiting_for_futures();
      run_signal_handlers();
      without_gil([] { std::this_thread::sleep_for(kLook); });
    }
  }

  /// Into `taken_`, where no exception can drop it. One thread at a time, so that order is kept.
  void fetch(Milliseconds time) {
    if (is_fetching_ && !stream_.ended()) {
      host_->block([&] {
        static_cast<void>(host_->host().wait_any(std::array{&stream_}, std::min(time, kLook)));
      });
      return;
    }
    std::optional<Result<Chunk>> chunk;
    if (!host_->is_embedded() && stream_.ready()) {
      chunk.emplace(stream_.next(Milliseconds{0}));
    } else {
      const Flag fetching{is_fetching_};
      host_->block([&] { chunk.emplace(stream_.next(time)); });
    }
    if (!timed_out(*chunk) || stream_.ended()) taken_ = std::move(chunk);
  }

  /// The end stays in `taken_`, for every later call.
  std::shared_ptr<SharedChunk> share_taken() {
    const bool has_frames = stream_.status().has_frames;
    if (is_end(*taken_)) {
      give_back_all();
      cursor_->let_go();
      if (!has_ended_ && unseen_->has_unread())
        return std::make_shared<SharedChunk>(position_, has_frames);
      unseen_->offer_end();
      has_ended_ = true;
      if (!*taken_) raise_ending(taken_->error());
      return nullptr;
    }
    Chunk& chunk = **taken_;
    auto shared = std::make_shared<SharedChunk>(chunk.offset(), has_frames);
    for (const Gap& gap : chunk.gaps()) shared->gaps.push_back(python_gap(gap));
    position_ = chunk.offset() + chunk.bytes().size();
    if (copies_) {
      shared->copy.assign(chunk.bytes().begin(), chunk.bytes().end());
      chunk.give_back();
    }
    // A ring of the user's must outlive the chunk.
    shared->chunk = {new Chunk{std::move(chunk)}, [ring = memory_](Chunk* held) { delete held; }};
    taken_.reset();
    return shared;
  }

  [[noreturn]] void raise_ending(const Error& error) {
    told_ = std::this_thread::get_id();
    fail(error);
  }

  /// One that still has a view is kept, since a loop's variables outlive each step.
  void give_back_passed() {
    if (passed_.empty()) return;
    const auto is_break = [](const Gap& gap) { return gap.cause == Gap::Cause::kBreak; };
    // Reconnection waits for the whole ring.
    const std::shared_ptr<Chunk>& last = passed_.back()->chunk;
    if (last && std::ranges::any_of(last->gaps(), is_break)) give_back_all();
    std::erase_if(passed_, [](const auto& each) { return each->bytes().empty(); });
    for (const auto& each : passed_) {
      if (each->views == 0) each->give_back();
    }
    passed_.erase(passed_.begin(), std::ranges::find(passed_, false, &SharedChunk::given_back));
  }

  void expect_room() const {
    if (passed_.size() <= kMostPassed) return;
    fail({ErrorCode::kExhausted,
          fmt::format("a view of the chunk at offset {} is still in use, and holds up the ring",
                      passed_.front()->offset),
          "Keep a copy, such as bytes(chunk) or array.copy(), or take chunks with read()"});
  }

  void give_back_all() {
    for (const auto& each : std::exchange(passed_, {})) each->give_back();
  }

  std::shared_ptr<SharedHost> host_;
  std::shared_ptr<Buffer> memory_;
  Stream stream_;
  std::optional<Result<Chunk>> taken_;  ///< From the Stream, and not yet returned.
  std::shared_ptr<UnseenChunks> unseen_ = std::make_shared<UnseenChunks>();
  std::vector<std::shared_ptr<SharedChunk>> passed_;  ///< From the oldest that is not given back.
  std::shared_ptr<FrameCursor> cursor_ = std::make_shared<FrameCursor>();
  std::uint64_t position_ = 0;
  int descriptor_ = -1;
  bool copies_ = false;
  bool is_fetching_ = false;
  bool has_ended_ = false;
  std::thread::id told_;  ///< The error at the end was raised in it. A future may have hidden it.
};

/// The iterator of one `for`, which learns if an exception ends that.
class ChunkLoop {
 public:
  explicit ChunkLoop(py::object stream)
      : stream_(std::move(stream)), receiver_(stream_.cast<Receiver&>()) {}
  ChunkLoop(const ChunkLoop&) = delete;
  ChunkLoop& operator=(const ChunkLoop&) = delete;
  ~ChunkLoop() {
    if (Handover::is_unwinding) receiver_.interrupt_loop();
  }

  Receiver& receiver() { return receiver_; }

 private:
  py::object stream_;
  Receiver& receiver_;
};

}  // namespace fpgacm::python
