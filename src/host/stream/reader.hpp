// The reader's side of a stream: its chunks, its gaps, and the verdict at its end. It goes on from
// one connection to the next.
//
// Its mutex is among the user's threads, and the control side takes it when a connection begins or
// ends. No worker ever does. Take it after the Host's lock, never before.
#pragma once

#include <atomic>
#include <cstdint>
#include <deque>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include <fpgacm/stream.hpp>

#include "data/stream/readable_ring.hpp"

namespace fpgacm::host {

/// What becomes a Chunk.
struct Delivery {
  Bytes bytes;
  std::uint64_t offset = 0;
  std::vector<Gap> gaps;
  std::optional<std::uint64_t> loan;
  FrameBatch batch;
  std::optional<data::Origin> origin{};
};

/// Refuses a `max_bytes` of 0, with which a stream would succeed whatever the board did.
Result<> check_max_bytes(const ReceiveOptions& options);
/// For a reader that has had less than was announced.
Error stopped_short();

class StreamReader {
 public:
  StreamReader(const ReceiveOptions& options, const StreamStatus& start)
      : allows_gaps_(options.allow_gaps), max_bytes_(options.max_bytes), status_(start) {}

  // For the control side. The worker must be done with a ring before `pause` or `finish`.

  /// Only once `is_ring_free`.
  void begin(std::shared_ptr<data::ReadableRing> ring);
  /// The connection has failed, and another will be tried.
  void pause(std::string why);
  /// Nothing more will arrive.
  void finish(Result<> outcome);
  /// The reader has been told of the break, and has given back every chunk.
  [[nodiscard]] bool is_ring_free() const;
  /// It has what it asked for, or has found a fault: the connection is no longer wanted.
  [[nodiscard]] bool has_given_up() const { return has_given_up_; }

  // For the user's threads.

  /// Empty if nothing is ready.
  std::optional<Result<Delivery>> next();
  bool give_back(std::uint64_t loan, std::size_t length);
  /// `next` has something to give, unless all that waits turns out to be overwritten.
  [[nodiscard]] bool is_ready() const;
  [[nodiscard]] bool has_ended() const { return has_ended_; }
  [[nodiscard]] bool is_paused() const { return is_paused_; }
  /// The verdict for a reader that takes no more, once nothing more will arrive.
  [[nodiscard]] std::optional<Result<>> outcome();
  [[nodiscard]] StreamStatus status() const;
  [[nodiscard]] std::uint64_t duplicates() const;

 private:
  /// A free-running chunk that the user has.
  struct Loan {
    std::uint64_t id = 0;
    std::uint64_t offset = 0;
    std::uint64_t length = 0;
    std::uint64_t frames = 0;
  };

  std::optional<Delivery> lend();
  Delivery deliver(data::Piece piece);
  Delivery deliver_gaps();
  std::size_t take_frames(const data::Piece& piece, FrameBatch& batch);
  void note_missing(const MissingFrames& missing);
  std::uint64_t abandon_frame();
  [[nodiscard]] std::size_t bytes_wanted() const;
  std::optional<Result<Delivery>> conclude();
  void note_unshown_drop();
  void settle_loans();
  void settle_last_frame();
  void check_end();
  void give_up(Result<> outcome);
  bool settle(const Loan& loan);
  void note_gap(Gap gap);
  void give_up_if_enough();
  [[nodiscard]] bool has_enough() const;
  [[nodiscard]] bool is_short() const { return status_.size > position_ - base_; }
  [[nodiscard]] Result<> verdict() const;

  const bool allows_gaps_;
  const std::optional<std::uint64_t> max_bytes_;

  mutable std::mutex mutex_;
  std::shared_ptr<data::ReadableRing> ring_;  ///< It changes only while nothing is lent.
  std::optional<std::string> untold_break_;
  std::optional<Result<>> outcome_;
  std::uint64_t base_ = 0;      ///< The offset at which this connection's stream began.
  std::uint64_t position_ = 0;  ///< The offset that the reader has reached.
  StreamStatus at_connection_;  ///< `status_` as this connection began.
  std::deque<Loan> loans_;
  std::vector<Gap> gaps_;  ///< For the next chunk.
  FrameReader frames_;
  std::size_t frames_in_last_chunk_ = 0;
  StreamStatus status_;
  std::uint64_t earlier_duplicates_ = 0;

  std::atomic<std::uint64_t> lent_bytes_ = 0;
  std::atomic<bool> is_paused_ = false;
  std::atomic<bool> has_given_up_ = false;
  std::atomic<bool> has_ended_ = false;
};

}  // namespace fpgacm::host
