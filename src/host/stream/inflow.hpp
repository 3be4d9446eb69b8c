// What stands behind a Stream and its Chunks: a ring, and one connection after another to fill it.
#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include <fpgacm/stream.hpp>

#include "host/core.hpp"
#include "os/mapping.hpp"
#include "stream/receiver.hpp"

namespace fpgacm::host {

/// Every function but `core` needs the Host's turn.
class Inflow final : public Pump, public std::enable_shared_from_this<Inflow> {
 public:
  static Result<std::shared_ptr<Inflow>> start(std::shared_ptr<Core> core, const Peer& peer,
                                               const ReceiveOptions& options);

  [[nodiscard]] Core& core() const { return *core_; }

  /// `next` has something to give.
  [[nodiscard]] bool is_ready() const;
  [[nodiscard]] bool has_ended() const { return told_end_; }
  /// Empty if nothing is ready, which a ring whose chunks were all overwritten can find out late.
  std::optional<Result<Chunk>> next();
  bool give_back(std::uint64_t number, std::uint64_t offset, std::uint64_t length);

  void stop(Milliseconds timeout);
  /// Empty until the last connection has closed. Then, whether it closed in good order.
  [[nodiscard]] std::optional<Result<>> goodbye() const;
  /// For the end of the Stream: leaves nothing but the ring, which Chunks may still point into.
  void abandon();

  /// Empty until the first connection is up or has failed.
  [[nodiscard]] std::optional<Result<>> first_outcome() const;
  [[nodiscard]] StreamStatus status() const;
  [[nodiscard]] std::vector<Counter> counters() const;
  [[nodiscard]] const std::optional<ConnectionInfo>& info() const { return info_; }

  /// Adds to a failure what became of the packets that did come.
  [[nodiscard]] Error diagnosed(Error failure, bool is_dead = false) const;

  void pump(Time now) override;
  [[nodiscard]] Time next_deadline() const override;

 private:
  enum class Phase : std::uint8_t {
    kConnecting,
    kFlowing,
    kBroken,   ///< The reader has yet to take what arrived, and then to be told of the break.
    kResting,  ///< Until the next attempt is due, and the ring is free for it.
    kOver,     ///< Nothing more will arrive.
  };

  Inflow(std::shared_ptr<Core> core, const Peer& peer, const ReceiveOptions& options);

  Result<> make_ring();
  Result<> connect();
  void await_handshake(Time now);
  void flow(Time now);
  Result<> take_completions();
  void lose_connection(Error cause, Time now);
  void rest(Time now);
  void finish(std::optional<Error> failure);

  Chunk chunk_of(const data::Piece& piece);
  Chunk chunk_of_gaps();
  void reach(std::uint64_t offset);
  void note_gap(Gap gap);
  [[nodiscard]] Session& session() const { return *core_->sessions().find(connection_->id()); }
  [[nodiscard]] bool has_waiting() const { return receiver_ && receiver_->waiting() > 0; }
  [[nodiscard]] std::map<std::string, std::uint64_t> connection_counts() const;

  std::shared_ptr<Core> core_;
  Peer peer_;
  ReceiveOptions options_;
  std::optional<Milliseconds> liveness_;
  os::Mapping own_memory_;
  MutableBytes ring_;
  data::RingShape shape_;

  Phase phase_ = Phase::kConnecting;
  std::optional<QueuePair> qp_;
  std::optional<Connection> connection_;
  std::unique_ptr<data::StreamReceiver> receiver_;  ///< Null until a connection is established.
  std::optional<ConnectionInfo> info_;
  std::optional<Error> failure_;             ///< Of `kOver`, unless the end was orderly.
  std::optional<std::string> untold_break_;  ///< Its cause. It follows all that had arrived.
  Time silent_at_ = kNever;
  Time retry_at_ = kNever;
  Duration back_off_{};

  std::uint64_t base_ = 0;      ///< The offset at which this connection's stream began.
  std::uint64_t position_ = 0;  ///< The offset that the reader has reached.
  std::size_t lent_ = 0;
  std::vector<Gap> gaps_;  ///< For the next chunk.
  bool told_end_ = false;
  StreamStatus status_;
  std::map<std::string, std::uint64_t> earlier_counts_;  ///< Of the connections before this one.
};

}  // namespace fpgacm::host
