#include "hdl/compare.hpp"

#include <algorithm>
#include <initializer_list>
#include <string_view>

#include "mad/cm_codec.hpp"
#include "mad/qp_rules.hpp"
#include "text/format.hpp"
#include "tools/trace/fields.hpp"

namespace fpgacm::hdl {
namespace {

using mad::CmAttribute;

constexpr mad::FormatInfo kHeaderFormat = mad::describe<mad::Header>();

enum class Rule : std::uint8_t { kEqual, kFree, kAtMost, kNotZero, kDataQp };

bool is_among(std::string_view name, std::initializer_list<std::string_view> names) {
  return std::ranges::find(names, name) != names.end();
}

Rule rep_rule(std::string_view name, const mad::Rep& model) {
  if (name == "local_comm_id") return Rule::kNotZero;
  if (name == (model.local_qpn == Qpn{} ? "local_eecn" : "local_qpn")) return Rule::kDataQp;
  if (is_among(name, {"responder_resources", "initiator_depth"})) return Rule::kAtMost;
  const bool free =
      name.starts_with("ece_") ||
      is_among(name, {"attribute_modifier", "local_qkey", "starting_psn", "srq", "target_ack_delay",
                      "end_to_end_flow_control", "rnr_retry_count"}) ||
      (name == "failover" && model.failover != mad::Failover::kAccepted) ||
      (name == "local_ca_guid" && model.local_ca_guid == Guid{});
  return free ? Rule::kFree : Rule::kEqual;
}

Rule rule_for(std::string_view name, const mad::Mad& model) {
  bool free = false;
  if (name == "private_data") return Rule::kFree;
  switch (mad::cm_attribute(model)) {
    case CmAttribute::kRep: return rep_rule(name, mad::decode_cm<mad::Rep>(model));
    case CmAttribute::kDreq: free = name == "tid"; break;
    case CmAttribute::kApr: free = name == "status" || name.starts_with("additional_info"); break;
    case CmAttribute::kRej:
      free = name == "local_comm_id" ||
             (name.starts_with("ari") && mad::decode_cm<mad::Rej>(model).ari_length == 0);
      break;
    default: break;
  }
  return free ? Rule::kFree : Rule::kEqual;
}

// What the field should have held, if it breaks its rule.
Departure wanted(Rule rule, const mad::FieldInfo& field, Bytes model, Bytes design) {
  const auto number = [&](Bytes bytes) {
    return mad::read_bits(bytes.data(), field.offset, field.width);
  };
  std::string value = trace::value_of(field, model);
  if (rule == Rule::kEqual && value != trace::value_of(field, design)) return value;
  if (rule == Rule::kAtMost && number(design) > number(model)) return "at most " + value;
  if (rule == Rule::kNotZero && number(design) == 0) return "anything but zero";
  if (rule == Rule::kDataQp && !mad::is_data_qp(Qpn{static_cast<std::uint32_t>(number(design))})) {
    return "the number of a data QP";
  }
  return std::nullopt;
}

Departure compare(const mad::Mad& model, const mad::Mad& design, bool all) {
  const trace::Part header{&kHeaderFormat, 0};
  for (const trace::Part& part : {header, trace::body_of(model).value_or(header)}) {
    for (const mad::FieldInfo& field : part.format->fields) {
      const std::string name = trace::name_of(field);
      const Rule rule = all ? Rule::kEqual : rule_for(name, model);
      if (const auto value = wanted(rule, field, part.in(model), part.in(design))) {
        return fmt::format("{}: expected {}, got {}", name, *value,
                           trace::value_of(field, part.in(design)));
      }
    }
  }
  return std::nullopt;
}

template <class T>
Departure differ(std::string_view name, const T& model, const T& design) {
  if (model == design) return std::nullopt;
  return fmt::format("{}: expected {}, got {}", name, model, design);
}

Departure first_of(std::initializer_list<Departure> departures) {
  const auto* found = std::ranges::find_if(departures, &Departure::has_value);
  return found != departures.end() ? *found : std::nullopt;
}

}  // namespace

Departure compare_dictated(const mad::Mad& model, const mad::Mad& design) {
  return compare(model, design, /*all=*/false);
}

Departure compare_all(const mad::Mad& first, const mad::Mad& again) {
  return compare(first, again, /*all=*/true);
}

Departure compare_addresses(const Path& model, const Path& design) {
  const bool same_partition = ((model.pkey.value ^ design.pkey.value) & 0x7fffU) == 0;

  const bool has_gids = design.is_global();
  return first_of({
      differ("dlid", model.remote_lid, design.remote_lid),
      differ("slid", model.local_lid, design.local_lid),
      has_gids ? differ("source address", model.local_gid, design.local_gid) : Departure{},
      has_gids ? differ("destination address", model.remote_gid, design.remote_gid) : Departure{},
      same_partition ? Departure{} : differ("pkey", model.pkey, design.pkey),
  });
}

Departure check_envelope(const mad::Packet& packet) {
  return first_of({differ("BTH version", 0U, unsigned{packet.bth.version}),
                   differ("qkey", mad::kManagementQKey, packet.deth.qkey),
                   differ("source_qp", mad::kManagementQp, packet.deth.source_qp),
                   differ("MAD length", mad::kMadSize, packet.payload.size())});
}

}  // namespace fpgacm::hdl
