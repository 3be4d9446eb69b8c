// What `Host.inlet` and `Host.record` share, for a board with no CM.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>

#include <fpgacm/inlet.hpp>

#include "bindings/python/options.hpp"

namespace fpgacm::python {

/// What the board must be told. A callback may keep it for longer than the Inlet lives.
struct InletInfo {
  explicit InletInfo(const Inlet& inlet)
      : qpn(inlet.qpn().value),
        psn(inlet.psn().value),
        address(inlet.address()),
        rkey(inlet.rkey()),
        size(inlet.size()),
        local_address(to_string(inlet.path().local_gid)) {}

  std::uint32_t qpn;
  std::uint32_t psn;
  std::uint64_t address;
  std::uint32_t rkey;
  std::uint64_t size;
  std::string local_address;
};

inline std::optional<Qpn> qpn_of(py::handle value, std::string_view name) {
  if (!value || value.is_none()) return std::nullopt;
  return Qpn{value_of<std::uint32_t>(value, name)};
}

/// Those that `inlet_options` takes.
inline constexpr std::array kInletKeywords{"slots",   "page_size", "slot_bits", "address", "rkey",
                                           "silence", "peer_qpn",  "qpn",       "psn"};

/// After `receive_options`. `layout` may be null.
inline InletOptions inlet_options(py::handle layout, Keywords& given, ReceiveOptions& receive) {
  if (receive.service != kAutoService || receive.connect.qp.ack_timeout)
    refuse("a board with no CM has no service, and is sent nothing that it could acknowledge");
  InletOptions options;
  if (layout)
    options.layout = choice_of(layout, "layout", {Layout::kSends, Layout::kSlots, Layout::kWrites});
  given.take("slots", options.slots);
  given.take("page_size", options.page_size);
  given.take("slot_bits", options.slot_bits);
  given.take("address", options.address);
  given.take("rkey", options.rkey);
  if (const auto value = given.take("silence")) options.silence = time_of(value, "silence");
  options.peer_qpn = qpn_of(given.take("peer_qpn"), "peer_qpn");
  receive.connect.qp.qpn = qpn_of(given.take("qpn"), "qpn");
  if (const auto value = given.take("psn"))
    receive.connect.qp.psn = Psn{value_of<std::uint32_t>(value, "psn")};
  return options;
}

}  // namespace fpgacm::python
