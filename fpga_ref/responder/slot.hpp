// All that a responder remembers of one connection. The caller supplies it and never writes to it.
#pragma once

#include <cstdint>

#include <fpgacm/ids.hpp>
#include <fpgacm/path.hpp>
#include <fpgacm/qp_attributes.hpp>
#include <fpgacm/reject.hpp>

#include "fpga_ref/config.hpp"
#include "fpga_ref/responder/transitions.hpp"

namespace fpgacm::ref {

/// The part of a REQ that outlives it.
struct Request {
  std::uint64_t tid = 0;
  Guid ca_guid;
  Path path;  ///< Of data.
  CommId comm_id;
  Qpn qpn;
  Psn starting_psn;

  // CM messages go back the way that the REQ came, which can differ from `path` in these.
  Lid source_lid;
  Lid destination_lid;
  PKey pkey;
  std::uint8_t sl = 0;

  std::uint8_t service = 0;  ///< An index into the configured services.
  QpType type = QpType::kRc;
  std::uint8_t reads_served = 0;  ///< By us, at once. These two are the lesser of both sides'.
  std::uint8_t reads_issued = 0;
  std::uint8_t retry_count = 0;
  std::uint8_t rnr_retry_count = 0;
  std::uint8_t ack_timeout = 0;
  std::uint8_t response_timeout = 0;
  std::uint8_t max_retries = 0;
  bool has_alternate_path = false;
};

struct Slot {
  Request peer;
  const std::uint8_t* private_data = nullptr;  ///< Of our REP or refusal; the owner's memory.
  CommId comm_id;
  Psn starting_psn;
  Ticks ticks_left = 0;
  RejectReason reason{};  ///< Of the REJ that closed it, ours or the peer's.
  std::uint8_t private_data_size = 0;

  State state = State::kFree;
  Timer timer = Timer::kStop;
  std::uint8_t timeout = 0;  ///< The exponent that the timer reloads from.
  std::uint8_t retries_left = 0;

  // Outputs that wait to be polled.
  Send send = Send::kNothing;
  std::uint8_t events = 0;  ///< A bit for each `EventKind`.
  Cause cause = Cause::kNone;
};

static_assert(sizeof(Slot) <= 128);

}  // namespace fpgacm::ref
