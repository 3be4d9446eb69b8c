// What stands behind a Stream and its Chunks: a ring, and one connection after another to fill it.
//
// This is the control side. It connects, hands the receiver to a worker, and takes it back when the
// connection is over. With no worker, on virtual time or a port that cannot be shared, it steps the
// receiver itself.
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

#include "data/stream/receiver.hpp"
#include "host/core.hpp"
#include "host/stream/held.hpp"
#include "host/stream/reader.hpp"
#include "os/mapping.hpp"

namespace fpgacm::host {

class IncomingStream final : public Pump {
 public:
  /// It needs the Host's lock.
  static Result<std::shared_ptr<IncomingStream>> start(const std::shared_ptr<Core>& core,
                                                       const Peer& peer, ReceiveOptions options);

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
  [[nodiscard]] bool is_held() const { return is_held_; }
  /// As `DataPath::hasten_credits`.
  void hasten_credits() const;
  /// After each call of the reader's. It takes the lock only if that has left the control side
  /// something to do.
  void follow_reader();
  /// For the reader's verdict: an adapter may have counted why data was lost. It takes the lock.
  [[nodiscard]] Error with_cause_of_gaps(Error verdict) const;

  // The rest need the Host's lock.

  /// From now on, a connection that the board has accepted waits for `release`.
  void hold_connections();
  [[nodiscard]] std::optional<HeldConnection> held() const;
  /// Lets its stream start, or fails it. Nothing, if it has ended meanwhile.
  void release(const HeldConnection& connection, const Result<>& leave);
  /// Why the latest attempt to connect failed, while there is no connection.
  [[nodiscard]] const std::optional<Error>& last_attempt() const { return last_attempt_; }

  void stop(Milliseconds timeout);
  /// Empty until the last connection has closed. Then, whether it closed in good order.
  [[nodiscard]] std::optional<Result<>> goodbye() const;
  /// For the end of the Stream: leaves nothing but the ring, which Chunks may still point into.
  void abandon();

  /// Once the first connection is up or has failed.
  [[nodiscard]] Result<> first_outcome() const;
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
    kBackingOff,  ///< Until the next attempt is due, and the ring is free for it.
    kOver,        ///< Nothing more will arrive.
  };

  IncomingStream(std::shared_ptr<Core> core, const Peer& peer, const ReceiveOptions& options,
                 data::RingShape shape);

  static Result<std::shared_ptr<IncomingStream>> start_sized(std::shared_ptr<Core> core,
                                                             const Peer& peer,
                                                             const ReceiveOptions& options);
  Result<> make_ring();
  Result<> connect();
  Result<std::shared_ptr<data::Endpoint>> make_receiver();
  void await_handshake(Time now);
  void retry_or_finish(Error failure, Time now);
  Result<> begin(Time now);
  void flow(Time now);
  Result<> take_back_receiver();
  void end_connection(const Result<>& outcome, Time now);
  void back_off(Time now);
  void finish(Result<> outcome);
  [[nodiscard]] Error never_came_back() const;
  [[nodiscard]] Error no_data() const;

  [[nodiscard]] std::unique_lock<data::DataPath> hold_path() const;
  [[nodiscard]] Session& session() const { return *core_->sessions().find(connection_->id()); }
  [[nodiscard]] std::map<std::string, std::uint64_t> connection_counts() const;

  const std::shared_ptr<Core> core_;
  const Peer peer_;
  ReceiveOptions options_;
  data::LivenessLimit liveness_;
  const data::RingShape shape_;
  os::Mapping own_memory_;
  MutableBytes ring_;
  bool is_in_dma_buf_ = false;
  data::Memory exposed_;
  std::shared_ptr<data::DataPath> path_;
  bool has_worker_ = false;
  StreamReader reader_;
  os::Doorbell doorbell_;

  Phase phase_ = Phase::kConnecting;
  std::shared_ptr<data::Endpoint> endpoint_;  ///< As the control side may use it.
  std::unique_ptr<data::StreamReceiver> receiver_;
  std::optional<Connection> connection_;
  std::optional<ConnectionInfo> info_;
  port::PortHealth::Baseline port_before_;
  std::atomic<bool> receiver_is_done_ = false;
  bool has_backlog_ = false;  ///< With no worker: completions wait.
  bool has_had_data_ = false;
  bool holds_connections_ = false;
  std::atomic<bool> is_held_ = false;
  const Time started_at_ = core_->transport().now();
  std::optional<Error> last_attempt_;
  std::optional<Error> failure_;              ///< Of the latest connection that had one.
  std::optional<Milliseconds> stop_timeout_;  ///< For the DREP, once a stop has been asked for.
  Time stop_at_ = kNever;
  Time retry_at_ = kNever;
  Duration back_off_;
  std::map<std::string, std::uint64_t> earlier_counts_;  ///< Of the connections before this one.
};

}  // namespace fpgacm::host
