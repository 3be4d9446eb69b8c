// The CM messages of a connection to the registers, as a board reads and writes them.
#pragma once

#include <cstdint>
#include <optional>

#include "fpga_ref/control/register_qp.hpp"
#include "mad/buffer_record.hpp"
#include "mad/control.hpp"
#include "mad/header.hpp"

namespace fpgacm::ref {

using WindowRecord = mad::Octets<mad::BufferRecord::kSize + mad::WindowLimits::kSize>;

/// Empty unless the MAD is a REQ for the registers.
std::optional<Request> request_for_registers(const mad::Datagram& datagram);
/// It is such a REQ, and does not have this key. Ask ahead of a responder, where any REQ may close
/// a stale connection or start a probe.
bool lacks_key(const mad::Datagram& datagram, std::uint64_t key);
/// REJ 28, with no private data.
mad::Datagram refusal_of(const mad::Datagram& req);
/// REJ 28, which says that the key is why.
mad::Datagram key_refusal_of(const mad::Datagram& req);

/// The REP's private data.
WindowRecord window_record(const RegisterWindow& window, std::uint32_t rkey);

}  // namespace fpgacm::ref
