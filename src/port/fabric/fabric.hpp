// An InfiniBand subnet inside the process, on virtual time: ports, a switch between them and an SA.
// It is for one thread, and the same calls always give the same run.
#pragma once

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include "port/transport.hpp"

namespace fpgacm::fabric {

class Port;
class SubnetAdmin;

struct PortConfig {
  Guid port_guid;
  Guid node_guid;  ///< Zero: the port's GUID. Ports that share it are one node.
  std::uint8_t number = 1;
  Lid lid;  ///< Zero: the lowest that is free.
  Mtu mtu = Mtu::k4096;
  std::vector<PKey> pkeys{kDefaultPKey};
  std::string description;  ///< At most 64 bytes.
};

/// A device or a host that should run while another waits.
class Party {
 public:
  Party() = default;
  Party(const Party&) = delete;
  Party& operator=(const Party&) = delete;
  virtual ~Party() = default;

  /// Does all that is due: receives, runs timers, sends. It may be called when nothing is.
  virtual void service() = 0;
  [[nodiscard]] virtual Time next_deadline() const = 0;
};

/// A frame on its way, as the hook sees it.
struct Transit {
  const mad::Packet& packet;        ///< As it was sent, so `path.local_lid` is the sender's.
  std::vector<std::uint8_t> bytes;  ///< From the LRH through the VCRC. Change them to corrupt it.
  /// A copy arrives after each. Clear it to drop the frame, or add to it to repeat the frame.
  std::vector<Duration> delays;
};

enum class SaState : std::uint8_t {
  kUp,
  kSilent,
  kBusy,
  kAbsent,  ///< Silent, and the ports have no SM LID.
};

struct Settings {
  Duration latency = std::chrono::microseconds{1};
  std::size_t queue_depth = 4096;     ///< Frames that have reached a port and wait to be received.
  std::size_t max_in_flight = 65536;  ///< Frames on their way, in the whole fabric.
  mad::Crc32 crc32 = mad::portable_crc32;
};

inline constexpr Lid kSmLid{1};
inline constexpr Guid kSmGuid{0x0200'0000'0000'0001};

class Fabric : public std::enable_shared_from_this<Fabric> {
 public:
  /// It starts with one port, the subnet manager's.
  static std::shared_ptr<Fabric> create(const Settings& settings = {});
  Fabric(const Fabric&) = delete;
  Fabric& operator=(const Fabric&) = delete;
  ~Fabric();

  /// The port keeps the fabric alive. Destroying it unplugs it; to reboot a node, add it again.
  Result<std::unique_ptr<port::Transport>> add_port(PortConfig config);
  /// The port's owner sees the new LID after its next `refresh`, as on an adapter.
  Result<> set_lid(Guid port, Lid lid);

  /// The party runs whenever the fabric does, except inside its own `service`, and while its own
  /// port, the one with this GUID, waits. Detach it before destroying it.
  void attach(Party& party, Guid port);
  void detach(Party& party);

  void set_sa_state(SaState state);
  /// The hook sees every frame once, as it is sent. It must not call the fabric, but for `now`.
  void set_hook(std::function<void(Transit&)> hook) { hook_ = std::move(hook); }

  [[nodiscard]] Time now() const { return now_; }
  /// Runs every party until `done`, which it returns, or `deadline`, or until nothing can happen.
  bool run_until(const std::function<bool()>& done, Time deadline = kNever);
  void run_for(Duration duration);

 private:
  friend class Port;

  struct Member {
    Party* party = nullptr;
    Guid port;
    bool busy = false;
  };
  struct Flight {
    Lid destination;
    std::vector<std::uint8_t> bytes;
  };

  explicit Fabric(const Settings& settings);

  [[nodiscard]] Lid sm_lid() const;
  [[nodiscard]] Port* find(Lid lid) const;
  [[nodiscard]] Port* find(Guid port) const;
  [[nodiscard]] std::vector<PortConfig> ports() const;
  [[nodiscard]] Result<> check_lid(Lid lid) const;
  [[nodiscard]] bool can_run(const Member& member) const;
  [[nodiscard]] Time next_event() const;
  void carry(const mad::Packet& packet, Bytes frame, port::Drops& drops);
  void deliver();
  void service_parties();

  Settings settings_;
  Time now_{};
  std::uint64_t received_ = 0;
  SaState sa_state_ = SaState::kUp;
  std::function<void(Transit&)> hook_;
  std::map<Lid, Port*> ports_;
  std::vector<std::shared_ptr<Member>> members_;
  std::multimap<Time, Flight> flights_;
  std::unique_ptr<Port> sm_port_;  // These two come last, since they use the rest until they end.
  std::unique_ptr<SubnetAdmin> sa_;
};

}  // namespace fpgacm::fabric
