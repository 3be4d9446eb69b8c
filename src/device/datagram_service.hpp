// The device's side of datagrams: one UD queue pair for all comers, and the table that names it.
#pragma once

#include <span>
#include <vector>

#include "fpga_ref/sidr.hpp"
#include "fpga_ref/ud_queue_pair.hpp"
#include "transport/transport.hpp"

namespace fpgacm::device {

struct Options;

/// Just below the connections' queue pairs.
inline constexpr Qpn kDatagramQpn{0xff};

/// Each service, and for `tcp:PORT` also `udp:PORT`, which is where Linux looks for datagrams.
std::vector<ServiceId> datagram_services(std::span<const ServiceId> services);

class DatagramService {
 public:
  /// Borrows the options' private data.
  DatagramService(transport::Transport& transport, const Options& options);

  /// False if the packet is neither a SIDR_REQ nor a datagram.
  bool take(const mad::Packet& packet);
  /// Every lookup is refused from now on.
  void stop_listening() { offers_.clear(); }

  [[nodiscard]] const ref::UdCounters& counters() const { return qp_.counters(); }
  [[nodiscard]] std::uint64_t lookups() const { return lookups_; }
  [[nodiscard]] std::uint64_t send_failures() const { return send_failures_; }

 private:
  void send(const mad::Packet& packet);

  transport::Transport& transport_;
  std::vector<mad::SidrOffer> offers_;
  ref::UdQueuePair qp_;
  bool enabled_;
  bool echo_;
  std::uint64_t lookups_ = 0;
  std::uint64_t send_failures_ = 0;
};

}  // namespace fpgacm::device
