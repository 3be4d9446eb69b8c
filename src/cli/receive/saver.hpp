// One board's stream, from its connection to its file. Each has a thread of its own, so a file
// that stalls holds up neither another board nor what the program prints.
#pragma once

#include <atomic>
#include <cstdint>
#include <optional>
#include <vector>

#include <fpgacm/stream.hpp>

#include "cli/options/receive.hpp"
#include "cli/output.hpp"
#include "cli/receive/destination.hpp"
#include "cli/receive/frame_keeper.hpp"
#include "cli/receive/stream_report.hpp"

namespace fpgacm::cli {

/// What the streams of one run share.
struct Acquisition {
  Host& host;
  const ReceiveFlags& flags;
  ReceiveOptions options;
  Output& output;
  bool several = false;
};

class Saver {
 public:
  /// `number` is that of its connection in what is printed.
  Saver(const Acquisition& run, std::uint64_t number, const Peer& peer, Destination destination,
        Stream stream);

  /// Runs until the stream is over, and the board has been told goodbye.
  Result<> run();

  // For another thread.

  /// What has arrived is still saved.
  void stop() { stream_.stop(); }
  /// Empty until the stream has begun.
  [[nodiscard]] std::optional<Progress::Row> progress() const;

 private:
  Result<> save();
  Result<> await_connection();
  Result<Chunk> next_chunk();
  Result<> take(Chunk& chunk);
  Result<> write(Bytes bytes);
  Result<> end_frames(Result<> outcome);
  void count_chunk(std::size_t size);
  [[nodiscard]] Result<> verify(const Chunk& chunk, Bytes bytes) const;
  void report_success();
  Error report_failure(Error cause, bool was_whole = false);
  void close();
  [[nodiscard]] Saved saved() const;

  const Acquisition& run_;
  const std::uint64_t number_;
  const Peer peer_;
  Destination destination_;
  Stream stream_;

  std::atomic<Time> began_at_ = kNever;
  std::atomic<std::uint64_t> saved_ = 0;
  bool is_connected_ = false;  ///< As far as has been told.
  bool runs_free_ = false;
  bool has_frames_ = false;
  bool has_told_of_silence_ = false;
  std::uint64_t chunks_ = 0;
  std::size_t longest_chunk_ = 0;
  std::uint64_t stream_start_ = 0;  ///< The offset of the last break.
  std::vector<std::uint8_t> copy_;
  FrameKeeper frames_{[this](Bytes bytes) { return write(bytes); }};
  bool write_has_failed_ = false;
};

}  // namespace fpgacm::cli
