// Where a recorder puts a stream. This one discards it.
#pragma once

#include <atomic>
#include <cstdint>
#include <functional>

#include <fpgacm/recorder.hpp>

#include "recording/index/lines.hpp"

namespace fpgacm::recording {

using Tell = std::function<void(RecorderEvent)>;

/// All but `describe` is for one thread.
class Sink {
 public:
  Sink() = default;
  Sink(const Sink&) = delete;
  Sink& operator=(const Sink&) = delete;
  virtual ~Sink() = default;

  /// Ahead of connecting. It may wait.
  virtual Result<> open() { return {}; }
  /// Ahead of the first `begin`, or of `finish` if there is none.
  virtual void note_wait(const RunWait& /*wait*/) {}
  /// For each connection, and again if more is learnt of it. `size` is what the board announced.
  virtual Result<> begin(const ConnectedLine& /*connection*/,
                         std::optional<std::uint64_t> /*size*/) {
    return {};
  }
  virtual Result<> write(Bytes bytes) {
    count(bytes.size());
    return {};
  }
  virtual Result<> note(const Gap& /*gap*/) { return {}; }
  /// Takes the stream's outcome, and gives the recording's.
  virtual Result<> finish(Result<> outcome) { return outcome; }

  /// How much more the file should take before `rotate`.
  [[nodiscard]] virtual std::uint64_t room() const { return UINT64_MAX; }
  virtual Result<> rotate() { return {}; }

  /// Does what should not wait for more data, once none has come for `time_to_flush`.
  virtual Result<> flush() { return {}; }
  [[nodiscard]] virtual Milliseconds time_to_flush() const { return kForever; }

  [[nodiscard]] virtual bool discards() const { return true; }
  [[nodiscard]] virtual bool keeps_index(bool /*is_endless_or_has_gaps*/) const { return false; }
  [[nodiscard]] virtual std::uint64_t file_offset() const { return written(); }
  [[nodiscard]] std::uint64_t written() const { return written_; }
  virtual void describe(RecorderStatus& /*status*/) const {}

 protected:
  void count(std::size_t bytes) { written_.store(written_ + bytes, std::memory_order_relaxed); }

 private:
  std::atomic<std::uint64_t> written_ = 0;
};

}  // namespace fpgacm::recording
