// Linux guests, on a private network with this process. They have Soft-RoCE, or see native.hpp.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "rig/switch.hpp"
#include "support/process.hpp"
#include "support/temp_folder.hpp"

namespace fpgacm::test {

/// This process's own addresses on the guests' link.
inline constexpr const char* kRigIpv4 = "192.0.2.100";
inline constexpr const char* kRigIpv6 = "2001:db8::100";

/// Sent to a guest's command, this kills it outright; `Process::stop` returns once it is gone.
inline constexpr int kKillInGuest = SIGUSR1;

/// Sees this machine's files, read-only, and so runs the programs just built.
class Guest {
 public:
  /// With a cable from the switch its adapter is swib0, on InfiniBand. With none it is rxe0.
  Guest(int number, const std::string& shared_folder, bool use_kvm, const os::Descriptor& cable);

  [[nodiscard]] std::string ipv4() const;
  [[nodiscard]] std::string ipv6() const;
  [[nodiscard]] std::string link_local() const;
  /// Of its InfiniBand port. The node's GUID is one less.
  [[nodiscard]] std::string guid() const;
  [[nodiscard]] std::string gid() const;
  [[nodiscard]] std::string ipoib_address() const;

  /// Of the kernel that it runs, as `uname -r` says.
  [[nodiscard]] std::string release() const;

  /// For `Process` or `run`: the command runs in the guest, and behaves like a local one.
  [[nodiscard]] Launch command(const Arguments& arguments) const;
  /// The same as an ordinary user, who can write to the shared folder but cannot open umad0.
  [[nodiscard]] Launch command_as_user(Arguments arguments) const;
  [[nodiscard]] Outcome run(const Arguments& arguments) const {
    return test::run(command(arguments));
  }

  /// Loads or unloads rdma_ucm, rdma_cm and ib_cm. They are loaded at boot.
  void set_kernel_cm(bool loaded);
  /// Loads IPoIB and brings ib0 up at `ipoib_address`, or unloads it. It needs the kernel's CM.
  void set_ipoib(bool loaded);
  void wait_until_booted();
  /// Ends it, and returns all that its console said.
  std::string power_off();

 private:
  int number_;
  bool kernel_cm_ = true;
  bool ipoib_ = false;
  Process qemu_;
};

/// Moves this process into a new network namespace, which has no name and ends with the process.
/// So all that it starts from then on can reach the guests, and nothing else. Failures throw.
class Rig {
 public:
  /// The series that FPGACM_GUEST_KERNEL names, such as "6.12". Empty for the distribution's own.
  static std::string chosen_kernel();

  /// Fetches the guest's kernel if it is not cached. Returns why the rig cannot run, or nothing.
  static std::string prepare();

  /// The same, and builds the InfiniBand adapter too.
  static std::string prepare_native();

  explicit Rig(int guests = 2, const Switch* infiniband = nullptr);

  /// From 1. Guest n is 192.0.2.n and 2001:db8::n.
  Guest& guest(int number) { return *guests_.at(number - 1); }
  /// Writable, and at the same path in the guests.
  [[nodiscard]] const TempFolder& shared() const { return shared_; }
  [[nodiscard]] bool uses_kvm() const { return kvm_; }

  /// With Soft-RoCE: boots a new guest for each that does not answer, and prints the old one's
  /// console.
  void replace_hung_guests();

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
  /// `filter`, in pcap's language, says which of them count.
  Capture(const std::string& file, int packets, const std::string& filter = "udp");
  /// Waits until there have been that many.
  void finish();

 private:
  Process dumpcap_;
};

}  // namespace fpgacm::test
