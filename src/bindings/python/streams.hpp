// Streams and chunks that stay safe whatever Python keeps, and in whatever order it drops them.
#pragma once

#include <algorithm>
#include <memory>
#include <optional>
#include <utility>
#include <vector>

#include <fpgacm/stream.hpp>

#include "bindings/python/options.hpp"
#include "bindings/python/waiting.hpp"

namespace fpgacm::python {

/// Each view holds its chunk, and each chunk the ring.
struct SharedChunk {
  std::shared_ptr<Buffer> memory;  ///< The ring, if it is the user's. First, so that it goes last.
  Chunk chunk;
  std::size_t views = 0;
  bool given_back = false;

  bool give_back() {
    given_back = true;
    return chunk.give_back();
  }
};

class Receiver {
 public:
  Receiver(std::shared_ptr<SharedHost> host, std::shared_ptr<Buffer> memory, Stream stream)
      : host_(std::move(host)), memory_(std::move(memory)), stream_(std::move(stream)) {}

  Stream& stream() { return stream_; }

  void await_connection() {
    host_->wait_until([&] { return stream_.ready() || stream_.info(); });
    if (!stream_.info()) must(stream_.next(Milliseconds{0}));
  }

  /// Null at the end.
  std::shared_ptr<SharedChunk> read(Milliseconds timeout) {
    give_back_passed();
    return share(take(timeout));
  }

  /// As `read`, but a later call gives the chunk back.
  std::shared_ptr<SharedChunk> step() {
    give_back_passed();
    expect_room();
    Result<Chunk> chunk = take(kForever);
    // Nothing more is written after the end. A chunk found overwritten now is one last gap.
    if ((!chunk || is_end(*chunk)) && !give_back_all()) chunk = take(kForever);
    auto shared = share(std::move(chunk));
    if (shared) passed_.push_back(shared);
    return shared;
  }

  Result<> close(Milliseconds timeout) {
    stream_.stop();
    Result<> closed;
    host_->try_for(timeout, [&](Milliseconds time) {
      closed = stream_.close(time);
      return !timed_out(closed);
    });
    return closed;
  }

 private:
  /// How many chunks a loop may be ahead of its oldest view. The smallest ring has eight slots.
  static constexpr std::size_t kMostPassed = 3;

  static bool is_end(const Chunk& chunk) { return chunk.bytes().empty() && chunk.gaps().empty(); }

  Result<Chunk> take(Milliseconds timeout) {
    std::optional<Result<Chunk>> chunk;
    host_->wait(timeout, "data", [&](Milliseconds time) {
      chunk.emplace(stream_.next(time));
      return !timed_out(*chunk) || stream_.ended();
    });
    return std::move(*chunk);
  }

  std::shared_ptr<SharedChunk> share(Result<Chunk> result) const {
    Chunk chunk = must(std::move(result));
    if (is_end(chunk)) return nullptr;
    return std::make_shared<SharedChunk>(SharedChunk{memory_, std::move(chunk)});
  }

  /// One that still has a view is kept, since a loop's variables outlive each step.
  void give_back_passed() {
    const auto is_break = [](const Gap& gap) { return gap.cause == Gap::Cause::kBreak; };
    // Reconnection waits for the whole ring.
    if (!passed_.empty() && std::ranges::any_of(passed_.back()->chunk.gaps(), is_break))
      give_back_all();
    std::erase_if(passed_, [](const auto& each) { return each->chunk.bytes().empty(); });
    for (const auto& each : passed_) {
      if (each->views == 0) each->give_back();
    }
    passed_.erase(passed_.begin(), std::ranges::find(passed_, false, &SharedChunk::given_back));
  }

  void expect_room() const {
    if (passed_.size() <= kMostPassed) return;
    fail({ErrorCode::kExhausted,
          fmt::format("a view of the chunk at offset {} is still in use, and holds up the ring",
                      passed_.front()->chunk.offset()),
          "Keep a copy, such as bytes(chunk) or array.copy(), or take chunks with read()"});
  }

  /// False if one had been overwritten.
  bool give_back_all() {
    bool intact = true;
    for (const auto& each : std::exchange(passed_, {})) intact = each->give_back() && intact;
    return intact;
  }

  std::shared_ptr<SharedHost> host_;
  std::shared_ptr<Buffer> memory_;
  Stream stream_;
  std::vector<std::shared_ptr<SharedChunk>> passed_;  ///< From the oldest that is not given back.
};

class Sender {
 public:
  Sender(std::shared_ptr<SharedHost> host, StreamWriter writer)
      : host_(std::move(host)), writer_(std::move(writer)) {}

  [[nodiscard]] std::uint64_t written() const { return writer_ ? writer_->written() : written_; }

  void write(Bytes bytes, Milliseconds timeout) {
    const std::uint64_t start = written();
    run(timeout, [&](Milliseconds time) {
      return writer_->write(bytes.subspan(writer_->written() - start), time);
    });
  }

  void finish(Milliseconds timeout) {
    run(timeout, [&](Milliseconds time) { return writer_->finish(time); });
  }

  /// The receiver is told that the stream was cut, unless it was finished.
  void cut() {
    expect_idle();
    written_ = written();
    writer_.reset();
  }

 private:
  void expect_idle() const {
    if (busy_) refuse("another call is using this writer");
  }

  void run(Milliseconds timeout, const std::function<Result<>(Milliseconds)>& call) {
    expect_idle();
    if (!writer_) refuse("the stream has been cut");
    busy_ = true;
    const std::unique_ptr<bool, void (*)(bool*)> idle{&busy_, [](bool* busy) { *busy = false; }};
    Result<> result;
    host_->wait(timeout, "the receiver", [&](Milliseconds time) {
      result = call(time);
      return !timed_out(result);
    });
    must(result);
  }

  std::shared_ptr<SharedHost> host_;
  std::optional<StreamWriter> writer_;
  std::uint64_t written_ = 0;  ///< Once it is cut.
  bool busy_ = false;
};

}  // namespace fpgacm::python
