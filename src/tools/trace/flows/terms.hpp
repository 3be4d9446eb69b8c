// What a handshake has settled for one side's requests.
#pragma once

#include <cstddef>
#include <optional>
#include <string_view>

#include <fpgacm/qp_attributes.hpp>
#include <fpgacm/work.hpp>

#include "judge/control.hpp"
#include "mad/buffer_record.hpp"
#include "mad/cm_messages.hpp"
#include "mad/ip_cm.hpp"

namespace fpgacm::trace {

struct Terms {
  std::string_view side;        ///< "active" or "passive".
  std::string_view advertiser;  ///< The message that gave `first_psn`.
  Psn first_psn;
  Psn own_psn;  ///< What this side advertised, which it must not send from.
  std::size_t mtu = 0;
  std::optional<RemoteBuffer> buffer;
  unsigned reads_offered = 0;  ///< The responder resources in the `advertiser`.
  unsigned reads_asked = 0;    ///< The initiator depth in this side's own message.
  unsigned rnr_retries = 0;    ///< Which the `advertiser` gives too.
  std::optional<judge::RegisterWindow> registers{};
};

inline std::optional<RemoteBuffer> buffer_in(Bytes private_data) {
  const auto record = mad::find_buffer_record(private_data);
  if (!record || record->version != mad::kBufferRecordVersion ||
      record->kind != mad::BufferKind::kMemory) {
    return std::nullopt;
  }
  return RemoteBuffer{record->address, record->rkey, record->length};
}

inline Terms terms_of(Role sender, const mad::Req& req, const mad::Rep& rep) {
  const std::size_t mtu = mtu_bytes(req.path_mtu);
  if (sender == Role::kActive) {
    return {"active",
            "REP",
            rep.starting_psn,
            req.starting_psn,
            mtu,
            buffer_in(rep.private_data),
            rep.responder_resources,
            req.initiator_depth,
            rep.rnr_retry_count,
            judge::is_register_service(req.service_id) ? judge::window_in(rep.private_data)
                                                       : std::nullopt};
  }
  return {"passive",
          "REQ",
          req.starting_psn,
          rep.starting_psn,
          mtu,
          buffer_in(mad::consumer_data(req.service_id, req.private_data)),
          req.responder_resources,
          rep.initiator_depth,
          req.rnr_retry_count};
}

}  // namespace fpgacm::trace
