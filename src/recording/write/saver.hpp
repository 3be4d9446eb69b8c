// What stands behind a Recorder: one board's stream, from its first connection to its last file.
#pragma once

#include <atomic>
#include <cstdint>
#include <memory>
#include <mutex>
#include <optional>
#include <string>

#include <fpgacm/control.hpp>
#include <fpgacm/recorder.hpp>

#include "host/stream/held.hpp"
#include "mad/timing.hpp"
#include "recording/write/chunk_writer.hpp"
#include "recording/write/sink.hpp"

namespace fpgacm::recording {

class Saver {
 public:
  static Result<std::unique_ptr<Saver>> create(Host host, const Peer& peer, RecordOptions options);

  Result<> run();
  Result<> close();

  // For any thread.

  void stop();
  [[nodiscard]] RecorderStatus status() const;
  [[nodiscard]] const Peer& peer() const { return peer_; }
  /// Null until `run` has started it.
  [[nodiscard]] const Stream* stream() const;

 private:
  using State = RecorderStatus::State;

  Saver(Host host, const Peer& peer, RecordOptions options);
  Result<std::unique_ptr<Sink>> make_sink();
  Result<> start();
  Result<Stream> open_inlet();
  Result<> save();
  Result<> conclude(Result<> outcome);
  [[nodiscard]] Error with_story(Error failure, bool was_whole) const;

  Result<> await_connection();
  void admit(const host::HeldConnection& held);
  void identify();
  Result<> begin_connection();
  Result<> tell_sink_of_board();
  void tell_of_attempt(const Error& failure);
  void explain_wait(const std::string& why);
  void end_wait(const std::string& why);

  Result<Chunk> next_chunk();
  void count_chunk(std::size_t size);
  void tell(RecorderEvent event) const;

  Host host_;
  const Peer peer_;
  const RecordOptions options_;
  std::atomic<bool> is_stopping_ = false;
  std::unique_ptr<Sink> sink_;
  std::optional<ChunkWriter> writer_;

  mutable std::mutex stream_mutex_;  ///< Held to set `stream_`, and by other threads to find it.
  std::optional<Stream> stream_;
  std::atomic<State> state_ = State::kWaiting;
  std::atomic<Time> began_at_ = kNever;
  std::atomic<Time> ended_at_ = kNever;
  std::atomic<bool> has_run_ = false;

  Result<> set_up_;  ///< Of an inlet.
  ConnectedLine connection_;
  std::optional<BoardInfo> identity_;
  RunWait wait_;  ///< For the first connection. With no `why`, there was none to speak of.
  std::string told_attempt_;
  bool has_told_of_silence_ = false;
  std::uint64_t chunks_ = 0;
  std::size_t longest_chunk_ = 0;
};

}  // namespace fpgacm::recording
