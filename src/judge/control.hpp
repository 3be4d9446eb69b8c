// The rules about a board's registers and its identity, which docs/wire-formats.md specifies.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "judge/finding.hpp"
#include "mad/cm_messages.hpp"
#include "mad/control.hpp"
#include "mad/packet.hpp"

namespace fpgacm::judge {

constexpr bool is_register_service(ServiceId service) {
  return service == kControlService || service == kControlIpService;
}
constexpr bool is_identity_service(ServiceId service) {
  return service == kControlService || service == kIdentityIpService;
}

/// What a REP says of the registers. They run from address 0.
struct RegisterWindow {
  std::uint64_t size = 0;
  std::uint32_t rkey = 0;
  std::uint32_t longest_read = 0;
  std::uint32_t word_size = 0;
};

/// Each is empty if the record is missing or malformed.
std::optional<RegisterWindow> window_in(Bytes rep_data);
std::optional<mad::Identity> identity_in(Bytes sidr_rep_data);
std::optional<mad::KeyRecord> key_record_in(Bytes data);
/// Of a REQ for registers.
bool has_key(const mad::Req& req);

/// Of the bits that we know.
std::vector<std::string> capability_names(std::uint32_t capabilities);
/// The board's own bytes: escape them.
std::string board_name(const mad::Identity& identity);

void check_window(const mad::Req& req, const mad::Rep& rep, std::uint64_t frame, Findings& found);
void check_who_it_is(ServiceId service, const mad::SidrRep& rep, std::uint64_t frame,
                     Findings& found);
void check_key_record(const mad::Rej& rej, std::uint64_t frame, Findings& found);
/// What this REJ means, if it is one of the two that a REQ for registers can draw as such.
std::optional<Finding> why_no_control(const mad::Req& req, const mad::Rej& rej,
                                      std::uint64_t frame);

struct RegisterAccess {
  bool is_read = false;
  std::uint64_t address = 0;
  std::uint32_t length = 0;
  std::uint64_t frame = 0;
};

/// "READ of 4 bytes at 0x10".
std::string to_string(const RegisterAccess& access);
/// Why a board would answer it with that NAK, going by the window alone.
std::optional<Finding> why_refused(const RegisterWindow& window, const RegisterAccess& access,
                                   std::uint8_t syndrome);
/// `offset` is that of the packet which drew the NAK.
Finding bus_error(const RegisterAccess& access, std::uint64_t offset);

/// Holds the response to a repeated READ against the first. It knows the last 64 PSNs.
class RepeatedReads {
 public:
  /// Any packet of either side, which must be whole. `mtu` is in bytes.
  void take(const mad::Packet& packet, std::size_t mtu, std::uint64_t frame, Findings& found);

 private:
  struct Answer {
    std::uint64_t frame = 0;
    std::uint64_t reads = 0;  ///< How many READs had been sent by then.
    Psn psn;
    std::uint32_t crc = 0;
  };

  std::array<Answer, 64> answers_{};
  std::uint64_t reads_ = 0;
  Psn read_psn_;  ///< These two are of the latest READ.
  mad::Reth read_;
};

}  // namespace fpgacm::judge
