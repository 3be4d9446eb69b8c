// The local port as the SA client sees it, and the paths that start there.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>

#include <fpgacm/expected.hpp>
#include <fpgacm/path.hpp>

#include "sa/query.hpp"
#include "sa/records.hpp"

namespace fpgacm::sa {

/// A copy of the first `kCapacity` entries of a port's table that name a partition.
class PKeyTable {
 public:
  static constexpr std::size_t kCapacity = 128;

  PKeyTable() = default;
  explicit PKeyTable(std::span<const PKey> table);

  /// The port's own entry for the partition of `wanted`.
  [[nodiscard]] std::optional<PKey> find(PKey wanted) const;
  /// Its entry for the default partition, or else its first.
  [[nodiscard]] PKey preferred() const { return find(kDefaultPKey).value_or(entries_[0]); }

  friend bool operator==(const PKeyTable&, const PKeyTable&) = default;

 private:
  std::array<PKey, kCapacity> entries_{kDefaultPKey};
};

struct LocalPort {
  Gid gid;
  Lid lid;
  Lid sm_lid;
  std::uint8_t sm_sl = 0;
  Mtu mtu = Mtu::k4096;
  PKeyTable pkeys;
  /// The transport runs RMPP itself, and hands over one set of headers and all the records.
  bool reassembles_tables = false;

  friend bool operator==(const LocalPort&, const LocalPort&) = default;
};

Expected<Path, Failure> path_from(const LocalPort& port, const PathRecord& record);

/// A path by hand, where there is no SA: SL 0, and an MTU of at most 1024. `peer` may be zero if
/// the other side does not look at GIDs.
Expected<Path, Failure> static_path(const LocalPort& port, Lid dlid, Guid peer = {},
                                    std::optional<PKey> pkey = {});

}  // namespace fpgacm::sa
