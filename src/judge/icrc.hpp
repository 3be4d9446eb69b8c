// Works out which of the usual mistakes gives a wrong ICRC.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>

#include "mad/frame.hpp"

namespace fpgacm::judge {

/// The fewest mistakes that together give the stored ICRC, in words; empty if none do.
/// `ethernet` is the frame's Ethernet header, if that is known.
std::string icrc_mistakes(mad::Link link, const mad::Frame& frame, Bytes ethernet = {});

/// A UC packet that `fpgacm_icrc` has made wrong on purpose, in one bit of its ICRC.
bool is_spoiled(mad::Link link, const mad::Frame& frame);

/// A field that has changed since the ICRC was computed.
struct Rewrite {
  bool is_port = true;  ///< The UDP source port; or else the IPv4 identification.
  std::size_t offset = 0;
  std::uint16_t seen = 0;
  std::uint16_t sent = 0;
  bool is_spoiled = false;  ///< The packet is, with the field put back.
};

/// The field whose other value makes a wrong ICRC right. Chance gives one in 2^15 packets.
std::optional<Rewrite> rewritten_field(mad::Link link, const mad::Frame& frame);

/// Some pair of UDP source port and IPv4 identification makes any ICRC right, so one packet cannot
/// show that both were rewritten. This is what a flow's packets can be compared by.
struct DoubleRewrite {
  std::uint16_t port_change = 0;  ///< The same in all packets whose port was changed alike.
  std::uint16_t id_change = 0;    ///< Among those, the same if the identification's change is.
  std::uint16_t sent_id = 0;      ///< And this, if the identification that was sent is.
  bool was_id_zero = false;
};

/// Empty unless it is RoCEv2 over IPv4.
std::optional<DoubleRewrite> double_rewrite(mad::Link link, const mad::Frame& frame);

}  // namespace fpgacm::judge
