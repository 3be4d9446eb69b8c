// The InfiniBand switch, switch.py, and the faults that it makes on request.
#pragma once

#include <string>

#include "support/process.hpp"
#include "support/temp_folder.hpp"

namespace fpgacm::test {

/// Gives one of the orders that switch.py lists. Returns its count of dropped frames, or throws.
long order_switch(const std::string& socket, const std::string& order);

class Switch {
 public:
  Switch();

  /// Where a cable plugs in: SOCK_SEQPACKET, one frame a message, from LRH through VCRC.
  [[nodiscard]] std::string socket() const { return folder_.file("switch"); }
  /// A new cable. A program started while it is open inherits it, as QEMU cannot open one.
  [[nodiscard]] os::Descriptor plug_in() const;

  /// Drops that share of all frames, by a seeded choice. Replaces any earlier loss, so 0 ends it.
  void lose(int percent) const;
  /// Drops the next `count` CM REQs, and nothing else. Replaces any earlier loss.
  void lose_reqs(int count) const;
  /// Frames dropped since the last of those two calls.
  [[nodiscard]] long dropped() const;

  /// Writes each frame that reaches the switch to a pcap file, even one that it then drops.
  /// A directed SMP changes on its way through, so it is written again as it leaves.
  void record(const std::string& file) const;
  void stop_recording() const { record(""); }

 private:
  TempFolder folder_;
  Process process_;
};

}  // namespace fpgacm::test
