// Linux guests with Soft-RoCE, on a private network with this process.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "support/process.hpp"
#include "support/temp_folder.hpp"

namespace fpgacm::test {

/// This process's own addresses on the guests' link.
inline constexpr const char* kRigIpv4 = "192.0.2.100";
inline constexpr const char* kRigIpv6 = "2001:db8::100";

/// Sent to a guest's command, this kills it outright; `Process::stop` returns once it is gone.
inline constexpr int kKillInGuest = SIGUSR1;

/// Sees this machine's files, read-only, and so runs the programs just built. Its adapter is rxe0.
class Guest {
 public:
  Guest(int number, const std::string& shared_folder, bool use_kvm);

  [[nodiscard]] std::string ipv4() const;
  [[nodiscard]] std::string ipv6() const;
  [[nodiscard]] std::string link_local() const;

  /// For `Process` or `run`: the command runs in the guest, and behaves like a local one.
  [[nodiscard]] Launch command(const Arguments& arguments) const;
  [[nodiscard]] Outcome run(const Arguments& arguments) const {
    return test::run(command(arguments));
  }

  /// Loads or unloads rdma_ucm, rdma_cm and ib_cm. They are loaded at boot.
  void set_kernel_cm(bool loaded);
  void wait_until_booted();

 private:
  int number_;
  bool kernel_cm_ = true;
  Process qemu_;
};

/// Moves this process into a new network namespace, which has no name and ends with the process.
/// So all that it starts from then on can reach the guests, and nothing else. Failures throw.
class Rig {
 public:
  /// Fetches the guest's kernel if it is not cached. Returns why the rig cannot run, or nothing.
  static std::string prepare();

  explicit Rig(int guests = 2);

  /// From 1. Guest n is 192.0.2.n and 2001:db8::n.
  Guest& guest(int number) { return *guests_.at(number - 1); }
  /// Writable, and at the same path in the guests.
  [[nodiscard]] const TempFolder& shared() const { return shared_; }
  [[nodiscard]] bool uses_kvm() const { return kvm_; }

 private:
  TempFolder shared_;
  bool kvm_;
  std::vector<std::unique_ptr<Guest>> guests_;
};

/// While it lives, the rig's link loses RoCE packets at random, in every direction.
class Loss {
 public:
  explicit Loss(int percent);
  Loss(const Loss&) = delete;
  Loss& operator=(const Loss&) = delete;
  ~Loss();

  [[nodiscard]] static long dropped();
};

/// While it lives, this process also has `kAddress`, which ignores the first three ARP requests
/// for it. Linux sends that many before it gives up.
class SlowNeighbour {
 public:
  static constexpr const char* kAddress = "192.0.2.101";

  SlowNeighbour();
  SlowNeighbour(const SlowNeighbour&) = delete;
  SlowNeighbour& operator=(const SlowNeighbour&) = delete;
  ~SlowNeighbour();

  [[nodiscard]] static long ignored();
};

/// Writes the next RoCE packets that this process's side sends or receives to a pcap file.
class Capture {
 public:
  Capture(const std::string& file, int packets);
  /// Waits until there have been that many.
  void finish();

 private:
  Process dumpcap_;
};

}  // namespace fpgacm::test
