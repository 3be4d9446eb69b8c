// One board's stream, from its connection to its file.
#pragma once

#include <cstdint>
#include <optional>

#include <fpgacm/stream.hpp>

#include "cli/options/receive.hpp"
#include "cli/output.hpp"
#include "cli/receive/destination.hpp"
#include "os/threads.hpp"

namespace fpgacm::cli {

/// What the streams of one run share.
struct Acquisition {
  Host& host;
  const ReceiveFlags& flags;
  ReceiveOptions options;
  Output& output;
  bool several = false;
};

class Intake {
 public:
  /// `number` is that of its connection in what is printed.
  Intake(const Acquisition& run, std::uint64_t number, const Peer& peer, Destination destination,
         Stream stream);

  /// Takes a chunk if there is one, and does what is due. It waits only for the destination.
  void advance();
  /// For a signal. What has arrived is still saved.
  void interrupt();
  /// Once it is over: tells the board goodbye.
  void close();

  /// Empty until it is over.
  [[nodiscard]] const std::optional<Result<>>& outcome() const { return outcome_; }
  [[nodiscard]] Time next_deadline() const;
  [[nodiscard]] std::uint64_t number() const { return number_; }
  [[nodiscard]] const Peer& peer() const { return peer_; }
  [[nodiscard]] std::uint64_t saved() const { return saved_; }
  [[nodiscard]] bool has_begun() const { return began_at_.has_value(); }
  Stream& stream() { return stream_; }

 private:
  void announce();
  void mind_the_time();
  Result<> take(Chunk& chunk);
  void report_gap(const Gap& gap);
  Result<> verify(std::uint64_t offset, Bytes bytes) const;
  [[nodiscard]] Result<> verdict_at(std::uint64_t last_offset) const;
  void end(Result<> result);
  [[nodiscard]] Error cut_short(Error cause);

  const Acquisition& run_;
  std::uint64_t number_;
  Peer peer_;
  Destination destination_;
  Stream stream_;

  bool announced_ = false;  ///< The connection that is up.
  std::optional<Time> began_at_;
  std::optional<os::Alarm> end_of_duration_;  ///< A stalled pipe may hold up our own thread.
  Time give_up_at_ = kNever;
  std::optional<Error> failure_;  ///< It ends the intake once the ring has been saved.
  std::uint64_t saved_ = 0;
  std::uint64_t stream_start_ = 0;  ///< The offset of the last break.
  bool interrupted_ = false;
  std::vector<std::uint8_t> copy_;
  std::optional<Result<>> outcome_;
};

}  // namespace fpgacm::cli
