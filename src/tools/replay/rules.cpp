#include "tools/replay/rules.hpp"

#include <array>
#include <string_view>

#include "mad/catalog.hpp"
#include "mad/ip_cm.hpp"
#include "mad/qp_rules.hpp"
#include "tools/trace/fields.hpp"

namespace fpgacm::replay {
namespace {

enum class When : std::uint8_t {
  kAlways,
  kXrc,
  kNotXrc,
  kNewId,
  kNewGuid,
  kAlternate,
  kSa,       ///< The trace has the PathRecord.
  kLids,     ///< The packet's headers say what the LIDs are, or that there are none.
  kGids,     ///< Likewise.
  kByUser,   ///< A REJ other than the two that the CM writes by itself.
  kOffered,  ///< A SIDR_REP with a QP.
  kRefused,  ///< One with a status that only an application gives.
  kOwnQKey,  ///< One with a QP, outside the UDP port space.
};

enum class Owner : std::uint8_t { kSender, kReceiver, kActive };

struct Row {
  std::string_view types;  ///< Empty for all.
  std::string_view field;  ///< A last '_' makes it a prefix.
  Rule rule = Rule::kFree;
  When when = When::kAlways;
  Symbol symbol = Symbol::kNone;
  Owner owner = Owner::kSender;
};

constexpr Rule kDictated = Rule::kDictated;
constexpr Rule kDecided = Rule::kDecided;
constexpr Rule kMapped = Rule::kMapped;
constexpr Rule kFree = Rule::kFree;
constexpr When kAlways = When::kAlways;

// The first row that applies counts. A field with none is dictated.
constexpr auto kRows = std::to_array<Row>({
    {"REQ SIDR_REQ", "tid", kMapped, kAlways, Symbol::kTid},
    {"DREQ", "tid", kMapped, kAlways, Symbol::kDreqTid},
    {"DREP", "tid", kDictated, kAlways, Symbol::kDreqTid, Owner::kReceiver},
    {"LAP", "tid", kMapped, kAlways, Symbol::kLapTid},
    {"APR", "tid", kDictated, kAlways, Symbol::kLapTid, Owner::kReceiver},
    {"", "tid", kDictated, kAlways, Symbol::kTid, Owner::kActive},
    {"REJ", "local_comm_id", kFree, When::kNewId},
    {"", "local_comm_id", kMapped, When::kNewId, Symbol::kId},
    {"", "local_comm_id", kDictated, kAlways, Symbol::kId},
    {"", "remote_comm_id", kDictated, kAlways, Symbol::kId, Owner::kReceiver},
    {"", "remote_qpn", kDictated, kAlways, Symbol::kQpn, Owner::kReceiver},
    {"", "private_data"},
    {"", "ece_"},
    {"REQ REP SIDR_REP", "attribute_modifier"},

    {"REQ SIDR_REQ", "service_id", kDecided},
    {"REQ", "transport_service_type", kDecided},
    {"REQ", "local_ca_guid"},
    {"REQ", "local_qpn", kMapped, kAlways, Symbol::kQpn},
    {"REQ REP", "starting_psn"},
    {"REQ", "responder_resources", kFree, When::kNotXrc},
    {"REQ", "initiator_depth"},
    {"REQ LAP", "remote_cm_response_timeout"},
    {"REQ", "local_cm_response_timeout"},
    {"REQ", "max_cm_retries"},
    {"REQ", "end_to_end_flow_control"},
    {"REQ", "retry_count", kFree, When::kNotXrc},
    {"REQ", "rnr_retry_count", kFree, When::kNotXrc},
    {"REQ REP", "srq", kFree, When::kNotXrc},

    {"REQ", "primary_local_ack_timeout", Rule::kAtLeast, When::kSa},
    {"REQ", "primary_", kDictated, When::kSa},
    {"REQ", "pkey", kDictated, When::kSa},
    {"REQ", "path_mtu", kDictated, When::kSa},
    {"REQ", "primary_local_lid", kDictated, When::kLids},
    {"REQ", "primary_remote_lid", kDictated, When::kLids},
    {"REQ", "primary_subnet_local", kDictated, When::kLids},
    {"REQ", "primary_local_gid", kDictated, When::kGids},
    {"REQ", "primary_remote_gid", kDictated, When::kGids},
    {"REQ", "primary_sap_supported", kDictated},
    {"REQ", "primary_"},
    {"REQ SIDR_REQ", "pkey"},
    {"REQ", "path_mtu"},
    {"REQ", "alternate_", kFree, When::kAlternate},

    {"REP", "local_qpn", kMapped, When::kNotXrc, Symbol::kQpn},
    {"REP", "local_eecn", kMapped, When::kXrc, Symbol::kQpn},
    {"REP", "local_ca_guid", kMapped, When::kNewGuid, Symbol::kGuid},
    {"REP", "local_ca_guid", kDictated, kAlways, Symbol::kGuid},
    // Linux sends its application's read depths, even above those of the REQ.
    {"REP", "responder_resources"},
    {"REP", "initiator_depth", kFree, When::kNotXrc},
    {"REP", "end_to_end_flow_control", kFree, When::kNotXrc},
    {"REP", "target_ack_delay"},
    {"REP", "rnr_retry_count"},
    {"REP", "failover", kFree, When::kAlternate},

    {"MRA", "service_timeout"},
    {"REJ", "reason", kDecided},
    {"REJ", "ari", kFree, When::kByUser},
    {"REJ", "ari_length", kFree, When::kByUser},
    {"LAP", "alternate_"},
    {"APR", "status", kDecided},
    {"APR SIDR_REP", "additional_"},

    {"SIDR_REQ", "request_id", kMapped, kAlways, Symbol::kId},
    {"SIDR_REP", "request_id", kDictated, kAlways, Symbol::kId, Owner::kReceiver},
    {"SIDR_REP", "status", kFree, When::kRefused},
    {"SIDR_REP", "status", kDecided},
    {"SIDR_REP", "qpn", kFree, When::kOffered},
    {"SIDR_REP", "qkey", kFree, When::kOwnQKey},
});

bool has_word(std::string_view list, std::string_view word) {
  while (!list.empty()) {
    const std::string_view first = list.substr(0, list.find(' '));
    if (first == word) return true;
    list.remove_prefix(std::min(first.size() + 1, list.size()));
  }
  return false;
}

struct Situation {
  [[nodiscard]] bool holds(When when) const {
    const auto status = [&] { return mad::decode_cm<mad::SidrRep>(step.mad()).status; };
    switch (when) {
      case When::kAlways: return true;
      case When::kXrc: return mad::qp_type_of(req) == QpType::kXrc;
      case When::kNotXrc: return !holds(When::kXrc);
      case When::kNewId: return step.names_id;
      case When::kNewGuid: return step.names_guid;
      case When::kAlternate: return mad::has_alternate_path(req);
      case When::kSa: return knows_path && script.connections[step.connection].sa_answer;
      case When::kLids: return knows_path && step.link;
      case When::kGids: return holds(When::kLids) && !step.datagram.path.local_gid.is_zero();
      case When::kByUser: {
        const RejectReason reason = mad::decode_cm<mad::Rej>(step.mad()).reason;
        return reason != RejectReason::kInvalidServiceId &&
               reason != RejectReason::kStaleConnection;
      }
      case When::kOffered: return status() == mad::SidrStatus::kSuccess;
      case When::kRefused: return status() > mad::SidrStatus::kUnknownService;
      case When::kOwnQKey:
        return holds(When::kOffered) && mad::port_space(req.service_id) != PortSpace::kUdp;
    }
    return false;
  }

  void apply_rule(Field& field) const {
    for (const Row& row : kRows) {
      const bool named =
          row.field.ends_with('_') ? field.name.starts_with(row.field) : field.name == row.field;
      if (!named || !(row.types.empty() || has_word(row.types, type)) || !holds(row.when)) continue;
      field.rule = row.rule;
      field.symbol = row.symbol;
      if (row.owner == Owner::kSender) field.owner = step.sender;
      if (row.owner == Owner::kReceiver) field.owner = other(step.sender);
      return;
    }
  }

  const Script& script;
  const Step& step;
  bool knows_path = false;
  std::string_view type = trace::type_of(step.mad());
  /// Of a lookup only the ServiceID means anything, which is in the same place.
  mad::Req req = mad::decode_cm<mad::Req>(script.request_of(step).mad());
};

}  // namespace

std::vector<Field> fields_of(const Script& script, const Step& step, bool knows_path) {
  const Situation situation{script, step, knows_path};
  std::vector<Field> fields;
  for (const mad::FieldInfo& info : mad::kFields<mad::Header>) {
    Field& field = fields.emplace_back(Field{trace::name_of(info), info});
    if (field.name == "status") field.name = "header_status";  // Two messages have one too.
    situation.apply_rule(field);
  }
  if (const mad::FormatInfo* body = mad::find_cm_format(mad::header_of(step.mad()).attribute_id)) {
    for (const mad::FieldInfo& info : body->fields) {
      Field& field = fields.emplace_back(Field{trace::name_of(info), info});
      field.info.offset += mad::Header::kSize * 8;
      situation.apply_rule(field);
    }
  }
  return fields;
}

}  // namespace fpgacm::replay
