// Management datagrams through an adapter's QP 1, by libibumad.
#pragma once

#include <cstddef>
#include <memory>
#include <optional>
#include <string>
#include <variant>

#include "port/transport.hpp"

namespace fpgacm::port {

struct UmadPort;

struct UmadOptions {
  std::string ca;           ///< Empty for the first adapter that has an active port.
  int port = 0;             ///< From 1; 0 for the first active port.
  std::optional<Gid> bind;  ///< One of the port's GIDs; it also selects the port.
  bool cm = true;           ///< False for the SA only, which works while ib_cm is loaded.
  /// The port that leads to this peer is taken.
  std::optional<std::variant<Guid, Gid>> towards;
  /// That address is only an exchange's, which may be on another network than the data.
  bool is_exchange = false;
};

/// The longest SA table that is received: about 150,000 NodeRecords.
inline constexpr std::size_t kMaxTableSize = std::size_t{16} << 20U;

/// The kernel replaces the high half of the TID of every MAD that is not a response.
Result<std::unique_ptr<Transport>> open_umad(const UmadOptions& options);
/// The same, on the port that was chosen with `options`.
Result<std::unique_ptr<Transport>> open_umad(const UmadPort& port, const UmadOptions& options);

}  // namespace fpgacm::port
