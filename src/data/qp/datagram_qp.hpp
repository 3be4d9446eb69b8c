// A host's UD queue pair, whether an adapter's or our own. Its Q_Key is `mad::kDatagramQKey`.
#pragma once

#include <functional>
#include <memory>
#include <vector>

#include "fpga_ref/data/ud_queue_pair.hpp"
#include "port/transport.hpp"

namespace fpgacm::data {

struct VerbsDevice;

class DatagramQp {
 public:
  /// Gets each datagram, with a payload that lasts for the call.
  using Deliver = std::function<void(const ref::UdMessage&)>;

  DatagramQp() = default;
  DatagramQp(const DatagramQp&) = delete;
  DatagramQp& operator=(const DatagramQp&) = delete;
  virtual ~DatagramQp() = default;

  [[nodiscard]] virtual Qpn qpn() const = 0;
  /// False while its send queue is full, which `service` mends.
  [[nodiscard]] virtual bool can_send() const { return true; }
  /// Copies the payload, which must fit the port's MTU.
  virtual Result<> send(const ref::UdMessage& message) = 0;

  /// A packet from the transport that `ref::UdQueuePair` takes.
  virtual void handle(const mad::Packet& /*packet*/) {}
  /// Call it when a descriptor is readable.
  virtual void service() {}
  [[nodiscard]] virtual std::vector<int> descriptors() const { return {}; }
  /// An adapter does not tell us what it drops.
  [[nodiscard]] virtual ref::UdCounters counters() const = 0;
};

// The transport must outlive either.
std::unique_ptr<DatagramQp> make_soft_datagram_qp(port::Transport& transport, Qpn qpn,
                                                  DatagramQp::Deliver deliver);
/// It serves the partition of `pkey` only.
Result<std::unique_ptr<DatagramQp>> open_verbs_datagram_qp(const port::Transport& transport,
                                                           PKey pkey, DatagramQp::Deliver deliver);

/// The same on a device that is open, and that nothing else uses.
Result<std::unique_ptr<DatagramQp>> make_verbs_datagram_qp(const port::Transport& transport,
                                                           std::shared_ptr<VerbsDevice> device,
                                                           PKey pkey, DatagramQp::Deliver deliver);

}  // namespace fpgacm::data
