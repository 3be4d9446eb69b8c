// A stream whose one queue pair the user connects, by telling the board of it.
#pragma once

#include <memory>

#include <fpgacm/inlet.hpp>

#include "data/inlet/receiver.hpp"
#include "host/stream/incoming.hpp"

namespace fpgacm::host {

/// All of it needs the Host's lock.
class InletStream final : public IncomingStream {
 public:
  static Result<std::shared_ptr<InletStream>> open(const std::shared_ptr<Core>& core,
                                                   const Peer& peer, const InletOptions& inlet,
                                                   const ReceiveOptions& options);

  [[nodiscard]] const QpAttributes& attributes() const { return qp_; }
  [[nodiscard]] const RemoteBuffer& remote() const { return exposed_.remote; }
  Result<> activate(Qpn peer_qpn);
  /// The duration and the limit on silence run from here.
  Result<> start();

  void stop(Milliseconds timeout) override;
  [[nodiscard]] std::optional<Result<>> goodbye() const override { return Result<>{}; }
  void abandon() override;
  void pump(Time now) override;
  [[nodiscard]] Time next_deadline() const override;

 private:
  InletStream(std::shared_ptr<Core> core, const Peer& peer, const ReceiveOptions& options,
              const data::InletTerms& terms);

  Result<> find_path();
  Result<> make_receiver(const InletOptions& inlet);
  Result<> take_back_receiver();
  /// Since the queue pair became active. It needs the path's hold.
  [[nodiscard]] std::uint64_t port_drops() const;
  [[nodiscard]] Counts queue_pair_counts() const override;
  [[nodiscard]] bool has_handshake() const override { return false; }

  const data::InletTerms terms_;
  QpAttributes qp_;
  std::unique_ptr<data::InletReceiver> receiver_;
  std::uint64_t port_drops_before_ = 0;
  bool is_flowing_ = false;
};

}  // namespace fpgacm::host
