#include "port/sysfs/machine.hpp"

#include <sys/mount.h>

#include <map>

#include "support/network.hpp"
#include "text/format.hpp"

namespace fpgacm::test {
namespace {

constexpr const char* kNoGid = "0000:0000:0000:0000:0000:0000:0000:0000";

// Sysfs writes all eight groups, and libibumad reads no other form.
std::string in_full(const std::string& address) {
  const Gid gid = *parse_gid(address);
  std::string text;
  for (std::size_t i = 0; i < gid.bytes.size(); i += 2)
    text += fmt::format("{}{:02x}{:02x}", i == 0 ? "" : ":", gid.bytes[i], gid.bytes[i + 1]);
  return text;
}

}  // namespace

void Machine::SetUp() {
  ENTER_OWN_NETWORK();
  mounted_ = unshare(CLONE_NEWNS) == 0 &&
             mount(nullptr, "/", nullptr, MS_REC | MS_PRIVATE, nullptr) == 0 &&
             mount(classes_.path().c_str(), "/sys/class", nullptr, MS_BIND, nullptr) == 0;
  SKIP_UNLESS(mounted_, "this user may not mount in a namespace of its own");
  if (std::filesystem::exists("/dev/infiniband")) {
    ASSERT_EQ(mount("none", "/dev/infiniband", "tmpfs", 0, nullptr), 0);
  }
  add_interface("plain", 1, "192.0.2.1");
  ip("route add default via 192.0.2.254");
}

void Machine::TearDown() {
  if (mounted_) umount2("/sys/class", MNT_DETACH);
}

void Machine::write(const std::string& path_in_class, const std::string& line) const {
  const std::filesystem::path file = classes_.path() / path_in_class;
  std::filesystem::create_directories(file.parent_path());
  std::ofstream{file} << line << '\n';
}

void Machine::add(const MockPort& port) const {
  const std::string ca = "infiniband/" + port.ca;
  write(ca + "/node_type", "1: CA");
  write(ca + "/node_guid", "0002:c903:0000:0100");
  write(ca + "/sys_image_guid", "0002:c903:0000:0100");
  const bool ethernet = !port.interface.empty();
  const bool has_lid = !ethernet && port.state == LinkState::kActive;
  std::map<std::string, std::string> files{
      {"state", fmt::format("{}: STATE", static_cast<int>(port.state))},
      {"phys_state", port.state == LinkState::kDown ? "2: Polling" : "5: LinkUp"},
      {"link_layer", ethernet ? "Ethernet" : "InfiniBand"},
      {"lid", has_lid ? "0x4" : "0x0"},
      {"sm_lid", has_lid ? "0x1" : "0x0"},
      {"lid_mask_count", "0"},
      {"sm_sl", "0"},
      {"rate", "40 Gb/sec (4X QDR)"},
      {"cap_mask", "0x00010000"},
      {"pkeys/0", "0xffff"},
      {"gids/0", kNoGid}};
  int index = 0;
  for (const std::string& gid : port.gids) {
    for (const char* type : {"IB/RoCE v1", "RoCE v2"}) {
      files[fmt::format("gids/{}", index)] = in_full(gid);
      files[fmt::format("gid_attrs/types/{}", index)] = type;
      if (ethernet) files[fmt::format("gid_attrs/ndevs/{}", index)] = port.interface;
      ++index;
      if (!ethernet || !port.has_roce_v2) break;
    }
  }
  for (const auto& [name, line] : files)
    write(fmt::format("{}/ports/{}/{}", ca, port.number, name), line);
}

void Machine::add_ethernet(MockPort port, int host, const std::string& ipv4) const {
  add_interface(port.interface, host, ipv4);
  port.gids = {fmt::format("fe80::{}", host)};
  if (!ipv4.empty()) port.gids.push_back(ipv4);
  add(port);
}

void Machine::add_interface(const std::string& name, int host, const std::string& ipv4) {
  ip(fmt::format("link add {0} type veth peer name {0}-end", name));
  ip(fmt::format("link set {} addrgenmode none up", name));
  ip(fmt::format("link set {}-end addrgenmode none up", name));
  ip(fmt::format("address add fe80::{}/64 dev {} nodad", host, name));
  if (!ipv4.empty()) ip(fmt::format("address add {}/24 dev {}", ipv4, name));
}

void Machine::ip(const std::string& words) {
  const Outcome outcome = run({{"sh", "-c", find_program("ip") + " " + words}});
  ASSERT_EQ(outcome.status, 0) << words << ": " << outcome.err;
}

Outcome Machine::fpgacm(Arguments words) {
  words.insert(words.begin(), FPGACM_PROGRAM);
  return run({words});
}

}  // namespace fpgacm::test
