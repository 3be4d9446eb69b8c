#include "port/umad/address.hpp"

#include <endian.h>

#include <algorithm>

#include "mad/partition.hpp"
#include "port/interfaces.hpp"
#include "text/format.hpp"

namespace fpgacm::port {
namespace {

constexpr std::uint8_t kDefaultHopLimit = 64;
constexpr std::uint8_t kReplyHopLimit = 255;
// Behind the subnet's prefix, it stands for the SA wherever that runs.
constexpr Guid kSaGuid{0x0200'0000'0000'0002};

// With an LMC above 0 a port has several LIDs, told apart by their low bits.
unsigned path_bits_mask(const UmadPort& port) { return (1U << port.lmc) - 1; }

Result<> add_grh(const UmadPort& port, const Path& path, ib_mad_addr_t& address) {
  const Gid local = path.local_gid.is_zero() ? port.info.gid : path.local_gid;
  std::vector<std::uint8_t> indexes;
  std::vector<unsigned> interfaces;
  for (const GidEntry& entry : port.gids) {
    if (entry.gid != local) continue;
    indexes.push_back(entry.index);
    interfaces.push_back(entry.interface);
  }
  if (indexes.empty()) {
    return Error{ErrorCode::kNoPath, fmt::format("{} has no GID {}", port.info.name, local),
                 "List its GIDs with ibv_devinfo -v"};
  }
  address.grh_present = 1;
  address.gid_index = indexes[choose_interface(interfaces, path.remote_gid)];
  address.hop_limit = path.is_global() ? path.hop_limit : kDefaultHopLimit;
  address.traffic_class = path.traffic_class;
  address.flow_label = htobe32(path.flow_label);
  std::copy(path.remote_gid.bytes.begin(), path.remote_gid.bytes.end(), address.gid);
  return {};
}

}  // namespace

Result<ib_mad_addr_t> address_of(const UmadPort& port, const mad::Packet& packet) {
  Path path = packet.path;
  // Only the SA is addressed by its LID alone.
  if (port.info.needs_grh && path.remote_gid.is_zero()) {
    path.remote_gid = Gid::from(port.info.gid.prefix(), kSaGuid);
  }
  const auto pkey_index = mad::find_pkey(port.info.pkeys, path.pkey);
  if (!pkey_index) {
    return Error{ErrorCode::kNoPath,
                 fmt::format("{} is not a member of partition {}", port.info.name, path.pkey),
                 "Add the port to it in the subnet manager's partitions, or choose another P_Key"};
  }
  ib_mad_addr_t address{};
  address.qpn = htobe32(packet.bth.destination_qp.value);
  address.qkey = htobe32(packet.deth.qkey.value);
  address.lid = htobe16(path.remote_lid.value);
  address.sl = path.sl;
  address.path_bits = static_cast<std::uint8_t>(path.local_lid.value & path_bits_mask(port));
  address.pkey_index = static_cast<std::uint16_t>(*pkey_index);
  if (path.is_global() || port.info.needs_grh || port.info.link != mad::Link::kInfiniBand) {
    if (const auto added = add_grh(port, path, address); !added) return added.error();
  }
  return address;
}

std::optional<Path> path_of(const UmadPort& port, const ib_mad_addr_t& address) {
  if (address.pkey_index >= port.info.pkeys.size()) return std::nullopt;
  Path path{
      .local_gid = port.info.gid, .pkey = port.info.pkeys[address.pkey_index], .sl = address.sl};
  if (!mad::same_partition(path.pkey, path.pkey)) return std::nullopt;  // An empty entry.
  if (port.info.link == mad::Link::kInfiniBand) {
    path.remote_lid = Lid{be16toh(address.lid)};
    path.local_lid = Lid{static_cast<std::uint16_t>(port.info.lid.value |
                                                    (address.path_bits & path_bits_mask(port)))};
  }
  if (address.grh_present == 0) return path;

  const auto entry = std::find_if(port.gids.begin(), port.gids.end(), [&](const GidEntry& each) {
    return each.index == address.gid_index;
  });
  if (entry == port.gids.end()) return std::nullopt;
  path.local_gid = entry->gid;
  std::copy_n(address.gid, path.remote_gid.bytes.size(), path.remote_gid.bytes.begin());
  path.hop_limit = kReplyHopLimit;
  // The kernel reads these two as if from a GRH, which an IPv4 packet does not have.
  if (!path.remote_gid.is_ipv4()) {
    path.traffic_class = address.traffic_class;
    path.flow_label = be32toh(address.flow_label) & mad::low_mask(20);
  }
  return path;
}

}  // namespace fpgacm::port
