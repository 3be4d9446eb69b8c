#include "hdl/compare.hpp"

#include <algorithm>
#include <initializer_list>
#include <string_view>

#include "mad/cm_codec.hpp"
#include "text/format.hpp"
#include "tools/trace/fields.hpp"

namespace fpgacm::hdl {
namespace {

using mad::CmAttribute;

bool is_decided(std::string_view name, const mad::Mad& model) {
  if (mad::cm_attribute(model) == CmAttribute::kRep) {
    const auto rep = mad::decode_cm<mad::Rep>(model);
    return (name == "local_ca_guid" && rep.local_ca_guid != Guid{}) ||
           (name == "failover" && rep.failover == mad::Failover::kAccepted);
  }
  if (mad::cm_attribute(model) != CmAttribute::kRej) return false;
  return name == "message_rejected" || name == "reason" ||
         (name.starts_with("ari") && mad::decode_cm<mad::Rej>(model).ari_length != 0);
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

Departure compare_decisions(const mad::Mad& model, const mad::Mad& design) {
  const auto body = trace::body_of(model);
  if (!body) return std::nullopt;
  for (const mad::FieldInfo& field : body->format->fields) {
    if (!is_decided(field.name, model)) continue;
    if (Departure departure = differ(field.name, trace::value_of(field, body->in(model)),
                                     trace::value_of(field, body->in(design)))) {
      return departure;
    }
  }
  return std::nullopt;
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

Departure compare_envelope(const mad::Packet& packet) {
  return first_of({differ("source_qp", mad::kManagementQp, packet.deth.source_qp),
                   differ("MAD length", mad::kMadSize, packet.payload.size())});
}

}  // namespace fpgacm::hdl
