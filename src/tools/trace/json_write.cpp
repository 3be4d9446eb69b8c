#include <algorithm>

#include "sa/records.hpp"
#include "text/format.hpp"
#include "tools/trace/json_trace.hpp"

namespace fpgacm::trace {
namespace {

using text::Json;

// What the type and the TID do not say already.
Json header_json(const mad::Header& header) {
  return Json{}
      .add("base_version", header.base_version)
      .add("class_version", header.class_version)
      .add("status", fmt::format("{:#06x}", header.status))
      .add("attribute_modifier", fmt::format("{:#010x}", header.attribute_modifier));
}

void add_unusual(Json& json, Bytes mad) {
  const auto header = mad::decode_at<mad::Header>(mad);
  const mad::Header usual = *header_for(type_of(mad));
  if (header.method != usual.method) json.add("method", static_cast<unsigned>(header.method));
  if (header.attribute_id != usual.attribute_id)
    json.add("attribute_id", fmt::format("{:#06x}", header.attribute_id));
  for (const mad::FieldInfo& field : mad::kFields<mad::Header>) {
    const bool rare = field.format == mad::Format::kReserved || name_of(field) == "class_specific";
    if (rare && !is_zero(field, mad)) json.add(name_of(field), value_of(field, mad));
  }
}

// A byte that is not UTF-8 will read as `\xNN`, so nothing else may.
std::string reversible(std::string name) {
  for (auto at = name.find("\\x"); at != std::string::npos; at = name.find("\\x", at + 1))
    name.insert(at + 1, "x5c");
  return name;
}

Json packet_json(const Message& message) {
  const mad::Packet& packet = message.packet;
  const Path& path = packet.path;
  Json json;
  json.add("link", name_of(*message.link));
  if (message.link == mad::Link::kInfiniBand && path.is_global()) {
    json.add("sgid", path.remote_gid).add("dgid", path.local_gid);
  }
  if (message.is_smp()) json.add("virtual_lane", packet.virtual_lane);
  return json.add("sl", path.sl)
      .add("traffic_class", path.traffic_class)
      .add("flow_label", path.flow_label)
      .add("pkey", path.pkey)
      .add("qkey", packet.deth.qkey)
      .add("source_qp", packet.deth.source_qp)
      .add("destination_qp", packet.bth.destination_qp)
      .add("psn", packet.bth.psn);
}

void add_content(Json& json, Bytes mad) {
  std::size_t end = mad::Header::kSize;
  if (mad::decode_at<mad::Header>(mad).mgmt_class == mad::MadClass::kSa) {
    json.add("rmpp", json_of(mad::describe<sa::RmppHeader>(), mad.subspan(sa::kRmppOffset)));
    json.add("sa", json_of(mad::describe<sa::SaHeader>(), mad.subspan(sa::kSaHeaderOffset)));
    end = sa::kDataOffset;
  }
  const auto paths = smp_paths_of(mad);
  if (const auto part = smp_header_of(mad); part && paths) {
    json.add("smp", json_of(*part->format, part->in(mad)));
    json.add("paths", json_of(*paths->format, paths->in(mad)));
    end = part->offset + part->format->size;
  }
  const auto body = body_of(mad);
  json.add("fields", body ? json_of(*body->format, body->in(mad)) : Json{});
  if (body) end += body->format->size;
  const Bytes rest =
      text::without_trailing_zeros(mad.first(paths ? paths->offset : mad.size()).subspan(end));
  if (!rest.empty()) json.add("data", text::hex(rest));
  if (const auto part = ip_cm_header_of(mad))
    json.add("ip_cm", json_of(*part->format, part->in(mad)));
  if (const auto part = buffer_record_of(mad))
    json.add("buffer_record", json_of(*part->format, part->in(mad)));
  if (const auto part = window_limits_of(mad))
    json.add("window_limits", json_of(*part->format, part->in(mad)));
  if (const auto part = identity_of(mad))
    json.add("identity", json_of(*part->format, part->in(mad)));
}

unsigned version_for(Bytes mad) {
  const auto identity = identity_of(mad);
  const auto body = identity ? identity : body_of(mad);
  if (!body) return kJsonVersion;
  for (const mad::FieldInfo& field : body->format->fields) {
    if (field.format != mad::Format::kText) continue;
    const std::string name = value_of(field, body->in(mad));
    const auto is_ascii = [](char byte) { return static_cast<unsigned char>(byte) < 0x80; };
    if (!std::ranges::all_of(name, is_ascii) || name != reversible(name)) return kUtf8JsonVersion;
  }
  return kJsonVersion;
}

}  // namespace

Json json_of(const mad::FormatInfo& format, Bytes bytes) {
  Json json;
  for (const mad::FieldInfo& field : format.fields) {
    if (field.format == mad::Format::kReserved && is_zero(field, bytes)) continue;
    // Not every JSON reader holds 64 bits in a number.
    if (field.format == mad::Format::kDecimal && field.width <= 32) {
      json.add(name_of(field), mad::read_bits(bytes.data(), field.offset, field.width));
    } else if (field.format == mad::Format::kText) {
      json.add(name_of(field), reversible(value_of(field, bytes)));
    } else {
      json.add(name_of(field), value_of(field, bytes));
    }
  }
  return json;
}

Json json_of(const Message& message) {
  const Bytes mad = message.packet.payload;
  const auto header = mad::decode_at<mad::Header>(mad);
  Json json;
  json.add("version", version_for(mad))
      .add("frame", message.frame)
      .add_encoded("time", message.time ? text::seconds(*message.time, 9) : "null")
      .add("src", source_of(message))
      .add("dst", destination_of(message))
      .add("type", type_of(mad))
      .add("tid", fmt::format("{:#018x}", header.tid))
      .add("icrc", name_of(message.icrc));
  add_content(json, mad);
  Json common = header_json(header);
  add_unusual(common, mad);
  json.add("header", common);
  if (message.link) json.add("packet", packet_json(message));
  return json;
}

}  // namespace fpgacm::trace
