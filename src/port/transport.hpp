// A port that moves packets, and its clock. Recording and faults are wrappers of the same shape.
#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include <fpgacm/error.hpp>
#include <fpgacm/ids.hpp>
#include <fpgacm/path.hpp>

#include "judge/finding.hpp"
#include "mad/crc.hpp"
#include "mad/id_range.hpp"
#include "mad/packet.hpp"
#include "mad/timing.hpp"
#include "os/sleep.hpp"

namespace fpgacm::port {

inline constexpr std::uint8_t kRoceHopLimit = 64;

/// These QPNs are kept for data ports, each of which serves one aligned block of them.
inline constexpr Qpn kFirstDataPortQpn{0xf0'0000};
inline constexpr Qpn kLastDataPortQpn{0xff'feff};
inline constexpr std::uint32_t kQpnsPerDataPort = 256;
/// Open at one time, for each port.
inline constexpr std::size_t kMostDataPorts = 512;

constexpr bool is_data_port_qpn(Qpn qpn) {
  return qpn.value >= kFirstDataPortQpn.value && qpn.value <= kLastDataPortQpn.value;
}

struct PortInfo {
  std::string name;  ///< For people: "mlx5_0 port 1".
  std::string ca;    ///< The adapter's name in verbs; empty if there is no adapter.
  int number = 1;
  mad::Link link = mad::Link::kInfiniBand;
  Guid node_guid;
  Guid port_guid;
  Gid gid;
  Lid lid;
  Lid sm_lid;  ///< Zero where no subnet manager has set the port up, and on RoCE.
  std::uint8_t sm_sl = 0;
  Mtu mtu = Mtu::k4096;
  std::vector<PKey> pkeys{kDefaultPKey};
  /// Carries any packet. Otherwise only MADs, and data needs the adapter's own queue pairs.
  bool carries_data = false;
  /// An SA table arrives as one payload of any length, already acknowledged.
  bool reassembles_tables = false;
  /// Every packet must have a GRH, even inside its subnet, as on a virtual function.
  bool needs_grh = false;
  /// We can send the SA nothing, so only the kernel can ask it for a path.
  bool paths_by_kernel = false;
  std::string sysfs = "/sys/class/infiniband";  ///< Has a folder for `ca`.
  /// The communication IDs, request IDs and QPNs whose packets come to us.
  mad::IdRange ids{};
  /// How many other Hosts had this port when it was opened.
  std::size_t sharers = 0;
};

/// For a QPN that the user chose: an error if its packets would go to another process.
Result<> check_chosen_qpn(const PortInfo& port, Qpn qpn);

/// Packets that went no further, by cause.
struct Drops {
  std::uint64_t malformed = 0;
  std::uint64_t bad_crc = 0;
  std::uint64_t wrong_pkey = 0;
  std::uint64_t queue_full = 0;
  std::uint64_t undeliverable = 0;
};

/// The parts of a RoCEv2 header that Linux changes from packet to packet, or from peer to peer.
struct Variety {
  bool source_port = false;
  bool ip_identification = false;
};

class Transport {
 public:
  Transport() = default;
  Transport(const Transport&) = delete;
  Transport& operator=(const Transport&) = delete;
  virtual ~Transport() = default;

  [[nodiscard]] virtual const PortInfo& port() const = 0;
  /// Reads the port's state again, since a subnet manager can change its LIDs and P_Keys.
  virtual Result<> refresh() { return {}; }
  /// Starts to receive the port's CM messages, which only one program at a time can.
  virtual Result<> claim_cm() { return {}; }
  /// Starts to receive REQs and SIDR_REQs, which only one of those that share a port can.
  virtual Result<> claim_requests() { return {}; }
  /// The path to an IP address from a RoCE port, which has no SA to ask. Sends nothing.
  virtual Result<Path> route_to(const Gid& remote);
  /// The largest MTU that can be sent to a peer; the port's own if no route says otherwise.
  Mtu mtu_towards(const Gid& remote) {
    if (port().link == mad::Link::kInfiniBand) return port().mtu;
    const Result<Path> route = route_to(remote);
    return route ? route->mtu : port().mtu;
  }

  /// A packet that the network loses is no error.
  virtual Result<> send(const mad::Packet& packet) = 0;
  /// From here to `release_sends`, packets may wait for each other to share a system call. Do not
  /// sleep between the two.
  virtual void hold_sends() {}
  /// Returns how many of those packets `send` would have failed.
  virtual std::size_t release_sends() { return 0; }
  /// Varies these in what is sent from now on. Returns those of them that this port is able to.
  virtual Variety vary(Variety /*wanted*/) { return {}; }
  /// Tags each Ethernet frame with this priority, until that is 0. Meanwhile a received packet's SL
  /// is the priority of its frame. False if this port does not write whole frames.
  virtual bool tag_with(std::uint8_t /*priority*/) { return false; }
  /// Never blocks. The payload is valid until the next call of `receive`.
  virtual std::optional<mad::Packet> receive() = 0;
  /// Whether `receive` has packets in hand, or a sign that more wait. When it is false on a data
  /// port, `descriptor` tells of all the rest, so this loop makes no call in vain:
  ///
  ///     do { if (auto packet = port.receive()) handle(*packet); }
  ///     while (port.has_backlog() && ++count < most);
  ///     if (!port.has_backlog()) poll(port.descriptor());
  [[nodiscard]] virtual bool has_backlog() const { return false; }

  /// A port on the same address for another thread, with its own buffer and its own counts of
  /// drops. It receives the packets for the block of `first_qpn`, which this one then does not.
  /// It may outlive this port, and holds the address until it goes. Null if this kind of port has
  /// none; an error if the block is in use, or `kMostDataPorts` are.
  virtual Result<std::unique_ptr<Transport>> open_data_port(Qpn /*first_qpn*/) {
    return std::unique_ptr<Transport>{};
  }

  [[nodiscard]] virtual Time now() const = 0;
  /// For poll(2), never epoll. Negative if there is none, as on virtual time.
  [[nodiscard]] virtual int descriptor() const = 0;
  /// Those that it stands for, which are cheaper to sleep on.
  [[nodiscard]] virtual std::vector<int> descriptors() const { return {descriptor()}; }
  /// Returns when a packet may have come, one of `others` is readable or `deadline` has passed.
  /// False if it returned because of a signal, or because nothing can ever happen again.
  virtual bool wait(Time deadline, std::span<const int> others) = 0;
  /// Replaces the sleep inside `wait`. On virtual time there is none.
  virtual void sleep_with(os::Sleeper /*sleeper*/) {}  // NOLINT(*-value-param): overriders keep it.

  [[nodiscard]] virtual Drops drops() const = 0;
  /// Why packets from `peer` were dropped, and how many, since `forget_dropped`.
  [[nodiscard]] virtual judge::Findings dropped_from(const Gid& /*peer*/) const { return {}; }
  virtual void forget_dropped(const Gid& /*peer*/) {}
  /// For a packet that `receive` gave out, and that was dropped further on.
  virtual void note_dropped(const Gid& /*peer*/, const judge::Finding& /*why*/) {}
  /// Gets each frame that `receive` holds back, from its IP header on, with its path as we see it.
  using Watcher = std::function<void(const Path&, Bytes)>;
  virtual void watch_dropped(const Watcher& /*watcher*/) {}
  /// Whether it is still sound: a port can vanish, and a recording can fill its disk.
  [[nodiscard]] virtual Result<> health() const { return {}; }
};

}  // namespace fpgacm::port
