// Advice as data, so that each front end can name an option as its own users know it.
#pragma once

#include <cstdint>
#include <optional>
#include <string>

namespace fpgacm {

/// An option that advice can name, or one of its choices. Later releases may add to this list.
enum class OptionId : std::uint8_t {
  kCa,
  kPort,
  kBind,
  kRecord,
  kMaxConnections,
  kTransportUmad,
  kTransportKernel,
  kTransportUdp,
  kTransportLink,
  kCable,
  kGuid,
  kVlan,
  kExchangePort,
  kManual,
  kDlid,
  kPkey,
  kMtu,
  kSl,
  kIpoibPort,
  kHandshakeOnly,
  kPsn,
  kLiveness,
  kQpType,
  kTimeout,  ///< Of whichever call failed.
  kConnectTimeout,
  kLookupTimeout,
  kService,
  kTcpService,
  kUdpService,
  kIbService,
  kRingSize,
  kReconnect,
  kAllowGaps,
  kTraceFormat,
  kWordOrder,
  kOverwriteRecord,
  kFreeRunning,
  kBus,
  kClock,
  kKey,
};

/// `HostOptions::bind` is `--bind`, `fpgacm_host_options.bind` and `bind` in the others.
enum class Spelling : std::uint8_t { kCpp, kCommandLine, kC, kPython };

struct AdvicePart {
  std::string text;  ///< Words; or with an `option`, the value to give it, which may be empty.
  std::optional<OptionId> option{};
  /// The part is of no help to someone who cannot use this.
  std::optional<OptionId> needs{};
};

}  // namespace fpgacm
