#include "rig/rig.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <sched.h>
#include <unistd.h>

#include <cstdlib>
#include <stdexcept>

#include "rig/remote.hpp"

namespace fpgacm::test {
namespace {

using namespace std::chrono_literals;

constexpr const char* kQemu = "qemu-system-x86_64";
constexpr uid_t kNobody = 65534;

std::uint64_t node_guid(int number) { return 0x0002'c903'0000'0000U + 0x100U * number; }

std::string cache_folder() {
  const char* folder = std::getenv("FPGACM_GUEST_DIR");
  const auto cache = std::filesystem::absolute(folder != nullptr ? folder : FPGACM_GUEST_DIR);
  const std::string series = Rig::chosen_kernel();
  return series.empty() ? cache : cache / ("linux-" + series);
}

std::string must(const Launch& launch) {
  const Outcome outcome = run(launch);
  if (outcome.status == 0) return outcome.out;
  throw std::runtime_error(fmt::format("{}: {}", fmt::join(launch.arguments, " "), outcome.err));
}

void shell(const std::string& script) {
  must({{"sh", "-ec", "PATH=$PATH:/usr/sbin:/sbin\n" + script}});
}

long packets_counted(const std::string& chain) {
  const std::string rules = must({{"nft", "list chain " + chain}});
  const std::string label = "packets ";
  return std::stol(rules.substr(rules.find(label) + label.size()));
}

// Before 8.1, QEMU leaves out the memory barriers of a machine that can have only one CPU. Its I/O
// thread runs beside that CPU all the same, so a virtio queue can miss a wake-up and stop for good.
Arguments machine(bool use_kvm, const std::string& kernel_options) {
  // clang-format off
  return {kQemu, "-nodefaults", "-no-reboot", "-display", "none", "-serial", "stdio", "-m", "768",
          "-accel", use_kvm ? "kvm" : "tcg", "-cpu", use_kvm ? "host" : "qemu64", "-smp", "1,maxcpus=2",
          "-kernel", cache_folder() + "/vmlinuz",
          "-append", "console=ttyS0 quiet panic=-1 nr_cpus=1 no_timer_check mitigations=off cryptomgr.notests " + kernel_options};
  // clang-format on
}

// Nested in another hypervisor, /dev/kvm can open and yet not run a kernel.
bool kvm_works() {
  if (access("/dev/kvm", R_OK | W_OK) != 0) return false;
  return Process{{machine(true, "")}}.wait_for_line("Unable to mount root", 3s).has_value();
}

Launch boot(int number, const std::string& shared, bool use_kvm, const os::Descriptor& cable) {
  std::string options =
      fmt::format(R"(rig_number={} rig_shared="{}" rig_cache="{}" rig_program="{}")", number,
                  shared, cache_folder(), FPGACM_RIG_PROGRAM);
  if (cable) options += fmt::format(" rig_guid={:#x}", node_guid(number));
  Arguments qemu = machine(use_kvm, options);
  const std::string folder = "local,security_model=none,multidevs=remap,";
  // clang-format off
  qemu.insert(qemu.end(), {
      "-initrd", cache_folder() + "/initramfs",
      "-virtfs", folder + "mount_tag=root,readonly=on,path=/",
      "-virtfs", folder + "mount_tag=shared,path=" + shared,
      "-netdev", fmt::format("tap,id=link,ifname=tap{},script=no,downscript=no", number),
      "-device", fmt::format("virtio-net-pci,netdev=link,romfile=,mac=02:00:00:00:00:{:02}", number)});
  if (cable) qemu.insert(qemu.end(), {
      "-netdev", fmt::format("dgram,id=cable,local.type=fd,local.str={}", cable.get()),
      "-device", "virtio-net-pci,netdev=cable,romfile="});
  // clang-format on
  return {qemu};
}

// Why it failed, or nothing.
std::string build(const std::string& part, Arguments options = {}) {
  options.insert(options.begin(), {FPGACM_RIG_SOURCES "/build-" + part, cache_folder()});
  const Outcome built = Process{{options}}.finish(10min);
  return built.status == 0 ? "" : fmt::format("cannot build the {}: {}", part, built.err);
}

void require_chosen_kernel(const Guest& guest) {
  const std::string series = Rig::chosen_kernel();
  if (series.empty()) return;
  const std::string release = guest.release();
  if (release.starts_with(series + ".")) return;
  throw std::runtime_error(
      fmt::format("the guest must run Linux {}, and runs {}", series, release));
}

void make_network(int guests) {
  if (unshare(CLONE_NEWNET) != 0) throw std::runtime_error("cannot make a network namespace");
  shell(fmt::format(R"(
      echo 0 >/proc/sys/net/ipv6/conf/default/accept_dad
      ip link set lo up
      ip link add br0 address 02:00:00:00:01:00 type bridge mcast_snooping 0
      ip address add {}/24 dev br0
      ip address add {}/64 dev br0 nodad
      ip link set br0 up
      for n in $(seq {}); do
        ip tuntap add tap$n mode tap
        ip link set tap$n addrgenmode none
        ip link set tap$n master br0 txqueuelen 10000 up
      done
      # As on a cable, a capture or a loss is then of one packet, never of a GSO batch.
      ip link set br0 gso_max_segs 1)",
                    kRigIpv4, kRigIpv6, guests));
}

}  // namespace

Guest::Guest(int number, const std::string& shared_folder, bool use_kvm,
             const os::Descriptor& cable)
    : number_(number), qemu_(boot(number, shared_folder, use_kvm, cable)) {}

std::string Guest::ipv4() const { return fmt::format("192.0.2.{}", number_); }
std::string Guest::ipv6() const { return fmt::format("2001:db8::{}", number_); }
std::string Guest::link_local() const { return fmt::format("fe80::ff:fe00:{}", number_); }
std::string Guest::guid() const { return fmt::format("{:#018x}", node_guid(number_) + 1); }
std::string Guest::gid() const { return fmt::format("fe80::2:c903:0:{}01", number_); }
std::string Guest::ipoib_address() const { return fmt::format("198.51.100.{}", number_); }

std::string Guest::release() const { return must(command({"uname", "-r"})); }

Launch Guest::command(const Arguments& arguments) const {
  Launch launch{{FPGACM_RIG_PROGRAM, "in", std::to_string(number_)}};
  launch.arguments.insert(launch.arguments.end(), arguments.begin(), arguments.end());
  launch.environment = {"FPGACM_RIG=test"};
  return launch;
}

// The one capability lets the user reach programs that were built in root's own folders.
Launch Guest::command_as_user(Arguments arguments) const {
  const std::string id = std::to_string(kNobody);
  arguments.insert(arguments.begin(),
                   {"setpriv", "--reuid", id, "--regid", id, "--clear-groups",
                    "--inh-caps=+dac_read_search", "--ambient-caps=+dac_read_search"});
  return command(arguments);
}

void Guest::set_kernel_cm(bool loaded) {
  if (loaded == kernel_cm_) return;
  set_ipoib(false);
  must(command(loaded ? Arguments{"modprobe", "rdma_ucm"}
                      : Arguments{"rmmod", "rdma_ucm", "rdma_cm", "ib_cm"}));
  kernel_cm_ = loaded;
}

void Guest::set_ipoib(bool loaded) {
  if (loaded == ipoib_) return;
  if (loaded) set_kernel_cm(true);
  const std::string bring_up = fmt::format(R"(
      modprobe ib_ipoib
      ip address add {}/24 dev ib0
      ip link set ib0 up
      until grep -q up /sys/class/net/ib0/operstate; do sleep 0.1; done)",
                                           ipoib_address());
  must(command({"sh", "-ec", loaded ? bring_up : "rmmod ib_ipoib"}));
  ipoib_ = loaded;
}

void Guest::wait_until_booted() {
  if (qemu_.wait_for_line(kAgentReady, 3 * kPatience)) return;
  throw std::runtime_error("the guest did not boot:\n" + power_off());
}

std::string Guest::power_off() {
  const Outcome outcome = qemu_.stop();
  return outcome.out + outcome.err;
}

std::string Rig::chosen_kernel() {
  const char* series = std::getenv("FPGACM_GUEST_KERNEL");
  return series != nullptr ? series : "";
}

std::string Rig::prepare() {
  if (geteuid() != 0) return "the guests' network needs root";
  for (const char* tool : {kQemu, "ip", "rdma", "nft", "unshare"}) {
    if (find_program(tool).empty()) return fmt::format("{} is not installed", tool);
  }
  if (const Outcome tap =
          run({{"unshare", "--net", find_program("ip"), "tuntap", "add", "mode", "tap"}});
      tap.status != 0) {
    return "cannot make a tap device in a network namespace: " + tap.err;
  }
  return build("guest", {chosen_kernel()});
}

std::string Rig::prepare_native() {
  for (const char* tool : {"opensm", "smpquery", "python3", "setpriv"}) {
    if (find_program(tool).empty()) return fmt::format("{} is not installed", tool);
  }
  const std::string obstacle = prepare();
  return obstacle.empty() ? build("adapter") : obstacle;
}

Rig::Rig(int guests, const Switch* infiniband) : kvm_(kvm_works()) {
  // It stays root's, since dumpcap gives up the right to write in another user's folder.
  std::filesystem::permissions(shared_.path(), std::filesystem::perms::group_all,
                               std::filesystem::perm_options::add);
  if (chown(shared_.path().c_str(), 0, kNobody) != 0) {
    throw std::runtime_error("cannot give the shared folder to the guests' ordinary user");
  }
  make_network(guests);
  for (int number = 1; number <= guests; ++number) {
    const auto cable = infiniband != nullptr ? infiniband->plug_in() : os::Descriptor{};
    guests_.push_back(std::make_unique<Guest>(number, shared_.path(), kvm_, cable));
  }
  for (const auto& guest : guests_) guest->wait_until_booted();
  for (const auto& guest : guests_) require_chosen_kernel(*guest);
}

void Rig::replace_hung_guests() {
  int number = 0;
  for (auto& guest : guests_) {
    ++number;
    if (Process{guest->command({"true"})}.finish(20s).status == 0) continue;
    fmt::print("Guest {} does not answer. Its console said:\n{}\n", number, guest->power_off());
    guest = std::make_unique<Guest>(number, shared_.path(), kvm_, os::Descriptor{});
    guest->wait_until_booted();
  }
}

// Between them, prerouting and output see each packet that crosses the bridge once.
Loss::Loss(int percent) {
  must({{"nft", fmt::format(R"(table bridge loss {{
      chain lose {{ udp dport 4791 numgen random mod 100 < {} counter drop; }}
      chain in {{ type filter hook prerouting priority 0; jump lose; }}
      chain out {{ type filter hook output priority 0; jump lose; }}
    }})",
                            percent)}});
}

Loss::~Loss() { run({{"nft", "delete table bridge loss"}}); }

long Loss::dropped() { return packets_counted("bridge loss lose"); }

SlowNeighbour::SlowNeighbour() {
  must({{"ip", "address", "replace", fmt::format("{}/24", kAddress), "dev", "br0"}});
  must({{"nft", fmt::format(R"(table bridge slow {{
      chain in {{
        type filter hook prerouting priority 0
        arp daddr ip {} numgen inc mod 1000 < 3 counter drop
      }}
    }})",
                            kAddress)}});
}

SlowNeighbour::~SlowNeighbour() {
  run({{"ip", "address", "delete", fmt::format("{}/24", kAddress), "dev", "br0"}});
  run({{"nft", "delete table bridge slow"}});
}

long SlowNeighbour::ignored() { return packets_counted("bridge slow in"); }

Capture::Capture(const std::string& file, int packets, const std::string& filter)
    : dumpcap_({{"sh", "-c", R"(exec dumpcap -q -P -i br0 -w "$0" -c $1 -f "$2" 2>&1)", file,
                 std::to_string(packets), "udp port 4791 and " + filter}}) {
  if (!dumpcap_.wait_for_line("File: ")) throw std::runtime_error(dumpcap_.stop().out);
}

void Capture::finish() {
  const Outcome outcome = dumpcap_.finish();
  if (outcome.status != 0) throw std::runtime_error("too few packets: " + outcome.out);
}

}  // namespace fpgacm::test
