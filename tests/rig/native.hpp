// An InfiniBand subnet: Linux guests with a software adapter, a switch, and OpenSM in guest 1.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "rig/rig.hpp"
#include "rig/switch.hpp"

namespace fpgacm::test {

/// Call `Rig::prepare_native` first. The guests keep their Ethernet, with no RDMA on it, for
/// commands. They have no IPoIB unless a test loads it. Failures throw.
class NativeRig {
 public:
  /// Returns once every guest's port is Active.
  explicit NativeRig(int guests = 2);

  [[nodiscard]] const Rig& rig() const { return rig_; }
  Guest& guest(int number) { return rig_.guest(number); }
  [[nodiscard]] const TempFolder& shared() const { return rig_.shared(); }
  [[nodiscard]] const Switch& network_switch() const { return switch_; }

  /// Waits until OpenSM has a path to the port with this GUID, and it is Active. Returns its LID.
  int await_port(const std::string& guid);

  void stop_opensm();
  /// Does nothing if it runs. Returns once it has swept the subnet.
  void start_opensm();
  /// Runs it for one whole sweep, even one that leaves ports down, and stops it.
  void sweep_once();
  /// Every port that OpenSM knew gets a LID that none had.
  void restart_opensm_with_new_lids();

 private:
  void run_opensm_until(const std::vector<std::string>& ends);

  Switch switch_;
  Rig rig_;
  std::optional<Process> opensm_;
};

}  // namespace fpgacm::test
