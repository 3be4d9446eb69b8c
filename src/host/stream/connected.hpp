// Our own stream: one connection after another, each made by the Host's back end, fills the ring.
#pragma once

#include <atomic>
#include <cstdint>
#include <memory>
#include <optional>

#include "data/stream/receiver.hpp"
#include "host/stream/held.hpp"
#include "host/stream/incoming.hpp"

namespace fpgacm::host {

/// All but `is_held` need the Host's lock.
class ConnectedStream final : public IncomingStream {
 public:
  static Result<std::shared_ptr<ConnectedStream>> start(const std::shared_ptr<Core>& core,
                                                        const Peer& peer, ReceiveOptions options);

  /// From now on, a connection that the board has accepted waits for `release`.
  void hold_connections();
  [[nodiscard]] bool is_held() const { return is_held_; }
  [[nodiscard]] std::optional<HeldConnection> held() const;
  /// Lets its stream start, or fails it. Nothing, if it has ended meanwhile.
  void release(const HeldConnection& connection, const Result<>& leave);

  void stop(Milliseconds timeout) override;
  [[nodiscard]] std::optional<Result<>> goodbye() const override;
  void abandon() override;
  void pump(Time now) override;
  [[nodiscard]] Time next_deadline() const override;

 private:
  enum class Phase : std::uint8_t {
    kConnecting,
    kFlowing,
    kBackingOff,  ///< Until the next attempt is due, and the ring is free for it.
    kOver,        ///< Nothing more will arrive.
  };

  ConnectedStream(std::shared_ptr<Core> core, const Peer& peer, const ReceiveOptions& options,
                  data::RingShape shape);

  static Result<std::shared_ptr<ConnectedStream>> start_sized(std::shared_ptr<Core> core,
                                                              const Peer& peer,
                                                              const ReceiveOptions& options);
  Result<> prepare_ring();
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
  void confirm_end();
  [[nodiscard]] Error never_came_back() const;

  [[nodiscard]] Session& session() const { return *core_->sessions().find(connection_->id()); }
  [[nodiscard]] Counts queue_pair_counts() const override;

  data::LivenessLimit liveness_;
  bool is_in_dma_buf_ = false;
  Phase phase_ = Phase::kConnecting;
  std::unique_ptr<data::StreamReceiver> receiver_;
  std::optional<Connection> connection_;
  bool has_had_data_ = false;
  bool holds_connections_ = false;
  std::atomic<bool> is_held_ = false;
  const Time started_at_ = core_->transport().now();
  std::optional<Milliseconds> stop_timeout_;  ///< For the DREP, once a stop has been asked for.
  Time began_at_{};                           ///< Of the latest connection.
  Time retry_at_ = kNever;
  Duration back_off_;
  Counts earlier_counts_;  ///< Of the connections before this one.
};

}  // namespace fpgacm::host
