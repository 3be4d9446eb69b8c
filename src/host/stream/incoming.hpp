// What stands behind a Stream and its Chunks: a ring, a queue pair that fills it, and its reader.
//
// This is the control side. It hands a receiver to a worker, and takes it back when the queue pair
// is done. With no worker, on virtual time or a port that cannot be shared, it steps the receiver
// itself. How the queue pair finds its peer is for those that derive from it.
#pragma once

#include <atomic>
#include <cstdint>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include <fpgacm/stream.hpp>

#include "data/stream/chunk_receiver.hpp"
#include "host/core.hpp"
#include "host/stream/reader.hpp"
#include "os/mapping.hpp"

namespace fpgacm::host {

Duration duration_of(Milliseconds span);

class IncomingStream : public Pump {
 public:
  // These need no lock.

  [[nodiscard]] Core& core() const { return *core_; }
  [[nodiscard]] Bytes ring() const { return ring_; }
  StreamReader& reader() { return reader_; }
  os::Doorbell& doorbell() { return doorbell_; }
  [[nodiscard]] bool has_worker() const { return has_worker_; }
  [[nodiscard]] bool runs_by_itself() const {
    return options_.own_thread && core_->backend() != Backend::kEmbedded;
  }
  [[nodiscard]] const Peer& peer() const { return peer_; }
  /// As `DataPath::hasten_credits`.
  void hasten_credits() const;
  /// After each call of the reader's. It takes the lock only if that has left the control side
  /// something to do.
  void follow_reader();
  /// For the reader's verdict: an adapter may have counted why data was lost. It takes the lock.
  [[nodiscard]] Error with_cause_of_gaps(Error verdict) const;

  // The rest need the Host's lock.

  virtual void stop(Milliseconds timeout) = 0;
  /// Empty until the last connection has closed. Then, whether it closed in good order.
  [[nodiscard]] virtual std::optional<Result<>> goodbye() const = 0;
  /// For the end of the Stream: leaves nothing but the ring, which Chunks may still point into.
  virtual void abandon() = 0;

  /// Once the first connection is up or has failed.
  [[nodiscard]] Result<> first_outcome() const;
  /// Why the latest attempt to connect failed, while there is no connection.
  [[nodiscard]] const std::optional<Error>& last_attempt() const { return last_attempt_; }
  [[nodiscard]] std::vector<Counter> counters() const;
  [[nodiscard]] const std::optional<ConnectionInfo>& info() const { return info_; }
  /// Adds to a failure what became of the packets that did come, and if none did, a guess.
  [[nodiscard]] Error diagnosed(Error failure, bool may_guess = true) const;

 protected:
  using Counts = std::map<std::string, std::uint64_t>;

  /// `start` is the reader's first status.
  IncomingStream(std::shared_ptr<Core> core, const Peer& peer, const ReceiveOptions& options,
                 data::RingShape shape, const StreamStatus& start);

  /// Of all its queue pairs.
  [[nodiscard]] virtual Counts queue_pair_counts() const = 0;

  /// `has_pages` is false for addresses alone, which stand for a dma-buf.
  Result<> make_ring(bool has_pages = true);
  Result<> open_path();
  [[nodiscard]] std::unique_lock<data::DataPath> hold_path() const;
  [[nodiscard]] Result<data::Adapter*> adapter() const;
  /// It needs the path's hold.
  void attach(data::ChunkReceiver& receiver);
  /// With no worker, does its work. True once the receiver has an outcome.
  bool step(data::ChunkReceiver& receiver, Time now);
  [[nodiscard]] Time next_step(const data::ChunkReceiver& receiver) const;
  /// Nothing more will arrive.
  void tell_reader(Result<> outcome);
  /// Once the receiver is gone.
  void release_queue_pair();
  [[nodiscard]] Error no_data() const;
  /// Then small packets are known to get through.
  [[nodiscard]] virtual bool has_handshake() const { return true; }

  const std::shared_ptr<Core> core_;
  const Peer peer_;
  ReceiveOptions options_;
  const data::RingShape shape_;
  os::Mapping own_memory_;
  MutableBytes ring_;
  data::Memory exposed_;
  std::shared_ptr<data::DataPath> path_;
  bool has_worker_ = false;
  StreamReader reader_;
  os::Doorbell doorbell_;

  std::shared_ptr<data::Endpoint> endpoint_;  ///< As the control side may use it.
  std::optional<ConnectionInfo> info_;
  port::PortHealth::Baseline port_before_;
  std::atomic<bool> receiver_is_done_ = false;
  bool has_backlog_ = false;      ///< With no worker: completions wait.
  std::optional<Error> failure_;  ///< Of the latest connection that had one.
  std::optional<Error> last_attempt_;
  Time stop_at_ = kNever;
};

}  // namespace fpgacm::host
