// An InfiniBand subnet inside your process, with an SA and reference FPGAs: for trying the API and
// for tests. Its time is virtual, so a timeout passes at once. Use all of it from one thread.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include <fpgacm/host.hpp>

namespace fpgacm {

struct EmbeddedDeviceOptions {
  std::vector<ServiceId> services{kDefaultService};
  std::size_t slots = 16;
  Mtu mtu = Mtu::k4096;
  /// Streamed to each host that connects with a buffer record, as by `fpgacm device --send`.
  /// Without it, the device sends each SEND back, as by `--app echo`.
  std::optional<std::vector<std::uint8_t>> stream{};
  /// In place of `stream`: 64-bit little-endian counters without end, as by `--send-pattern`.
  bool pattern = false;
  bool frames = false;        ///< In place of either: frames without end, as by `--send-frames`.
  std::size_t registers = 0;  ///< The size of a window of plain memory; 0 for none.
  std::optional<std::uint64_t> key{};  ///< That the registers demand.
  std::string name{};                  ///< At most 32 bytes.
  std::uint32_t version = 0;           ///< The designer's.
};

/// Its devices and hosts run whenever one of its hosts waits.
class EmbeddedFabric {
 public:
  EmbeddedFabric();
  EmbeddedFabric(EmbeddedFabric&& other) noexcept;
  EmbeddedFabric& operator=(EmbeddedFabric&& other) noexcept;
  ~EmbeddedFabric();

  /// Adding a GUID again reboots that device.
  Result<> add_device(Guid guid, const EmbeddedDeviceOptions& options = {});
  Result<Host> add_host(Guid guid, const HostOptions& options = {});

 private:
  friend struct host::Access;
  struct Parts;
  std::unique_ptr<Parts> parts_;
};

}  // namespace fpgacm
