#include "tools/trace/printer.hpp"

#include <algorithm>
#include <utility>

#include <fmt/ranges.h>

#include "judge/control.hpp"
#include "judge/fragments.hpp"
#include "mad/buffer_record.hpp"
#include "mad/cm_codec.hpp"
#include "sa/records.hpp"
#include "text/format.hpp"
#include "text/reject_text.hpp"
#include "tools/trace/data_printer.hpp"
#include "tools/trace/json_trace.hpp"
#include "tools/trace/service_words.hpp"
#include "tools/trace/smp_words.hpp"

namespace fpgacm::trace {
namespace {

// The fields that a message's one line shows, if it has them.
constexpr auto kHighlighted = std::to_array<std::string_view>({"local_comm_id",
                                                               "remote_comm_id",
                                                               "request_id",
                                                               "service_id",
                                                               "local_qpn",
                                                               "remote_qpn",
                                                               "qpn",
                                                               "qkey",
                                                               "starting_psn",
                                                               "path_mtu",
                                                               "reason",
                                                               "status",
                                                               "service_timeout",
                                                               "dgid",
                                                               "dlid",
                                                               "mtu",
                                                               "lid",
                                                               "port_guid",
                                                               "name",
                                                               "redirect_lid"});

bool has_gloss(std::string_view name) {
  return name == "reason" || name == "service_id" || name == "rkey" || name == "capabilities" ||
         name.ends_with("mtu") || name.ends_with("_timeout");
}

// A stream's record has its flags where a ring's has its R_Key.
std::string stream_flags(Bytes bytes) {
  const auto record = mad::find_buffer_record(bytes);
  if (!record || record->kind != mad::BufferKind::kStream || !record->has_flags) return {};
  std::string names = "flags:";
  std::uint32_t rest = record->flags();
  for (const auto& [flag, name] : {std::pair{mad::stream_flag::kPacked, " packed"},
                                   {mad::stream_flag::kFrames, " frames"},
                                   {mad::stream_flag::kNoCrc, " no_crc"},
                                   {mad::stream_flag::kAnswersProbes, " answers_probes"}}) {
    if ((rest & flag) != 0) names += name;
    rest &= ~flag;
  }
  return rest == 0 ? names : fmt::format("{} {:#x}", names, rest);
}

std::string service_gloss(ServiceId service) {
  if (service == kControlService) return "registers and identity";
  if (service.value >> 32U != 0) return {};
  const std::string named = text::service_name(service);
  const std::string_view purpose = purpose_of(service, service == kIdentityIpService);
  if (!purpose.empty()) return fmt::format("{}, {}", named, purpose);
  return named.starts_with("0x") ? "" : named;
}

// What a code stands for, or nothing.
std::string gloss(const mad::FieldInfo& field, Bytes bytes) {
  const std::string_view name = field.name;
  if (!field.is_number() || !has_gloss(name)) return {};
  const std::uint64_t value = mad::read_bits(bytes.data(), field.offset, field.width);
  if (value == 0) return {};
  if (name == "rkey") return stream_flags(bytes);
  if (name == "reason")
    return std::string{text::reason_text(static_cast<RejectReason>(value)).meaning};
  if (name == "service_id") return service_gloss(ServiceId{value});
  if (name == "capabilities")
    return fmt::to_string(
        fmt::join(judge::capability_names(static_cast<std::uint32_t>(value)), " "));
  if (name == "path_mtu" || name == "mtu") {
    return is_valid(static_cast<Mtu>(value)) ? std::to_string(mtu_bytes(static_cast<Mtu>(value)))
                                             : "invalid";
  }
  if (name.ends_with("_timeout"))
    return text::duration(mad::timeout_of(static_cast<unsigned>(value)));
  return {};
}

void append_field(const mad::FieldInfo& field, Bytes bytes, std::string& out) {
  if (field.format == mad::Format::kText) {
    out += '\'' + text::escape(value_of(field, bytes)) + '\'';
  } else {
    append_value(field, bytes, out);
  }
  if (const std::string meaning = gloss(field, bytes); !meaning.empty())
    out.append(" (").append(meaning) += ')';
}

void print_table(const mad::FormatInfo& format, Bytes bytes, std::string& out) {
  out += fmt::format("    {}\n", format.name);
  for (const mad::FieldInfo& field : format.fields) {
    if (field.format == mad::Format::kReserved && is_zero(field, bytes)) continue;
    out += fmt::format("      {:<30}", name_of(field));
    if (field.format == mad::Format::kBytes && is_zero(field, bytes)) out += "all zero";
    append_field(field, bytes, out);
    out += '\n';
  }
}

void print_tables(Bytes mad, const SaTables::Records& records, std::string& out) {
  print_table(mad::describe<mad::Header>(), mad, out);
  if (mad::decode_at<mad::Header>(mad).mgmt_class == mad::MadClass::kSa) {
    print_table(mad::describe<sa::RmppHeader>(), mad.subspan(sa::kRmppOffset), out);
    print_table(mad::describe<sa::SaHeader>(), mad.subspan(sa::kSaHeaderOffset), out);
  }
  for (const auto& part :
       {smp_header_of(mad), body_of(mad), smp_paths_of(mad), ip_cm_header_of(mad),
        buffer_record_of(mad), window_limits_of(mad), identity_of(mad)}) {
    if (part) print_table(*part->format, part->in(mad), out);
  }
  for (const auto& record : records.bytes) print_table(*records.format, record, out);
}

void append_sa_headers(Bytes mad, std::string& out) {
  const auto rmpp = mad::decode_at<sa::RmppHeader>(mad, sa::kRmppOffset);
  if (!rmpp.active) return;
  static constexpr std::array kKinds{"table", "segment", "ack", "stop", "abort"};
  const auto kind = static_cast<std::size_t>(rmpp.type);
  out += fmt::format(" {}={}", kind < kKinds.size() ? kKinds[kind] : "rmpp", rmpp.segment);
}

// What our own records in a REP or a SIDR_REP say.
void append_records(Bytes mad, const mad::Header& header, std::string& out) {
  const mad::CmAttribute attribute = mad::cm_attribute(header);
  if (attribute == mad::CmAttribute::kRep) {
    const Bytes data = mad.last(sizeof(mad::Rep::private_data));
    if (judge::Fragments::announced_in(data)) out += " stream=frames";
    if (const auto window = judge::window_in(data); window && window_limits_of(mad))
      out += fmt::format(" window={}", window->size);
  } else if (const auto part =
                 attribute == mad::CmAttribute::kSidrRep ? identity_of(mad) : std::nullopt) {
    const auto identity = mad::decode_at<mad::Identity>(part->in(mad));
    out +=
        fmt::format(" guid={} name='{}'", identity.guid, text::escape(judge::board_name(identity)));
  }
}

// Fills a line's first columns from the right, without a string for each part.
class Columns {
 public:
  void add(std::uint64_t number, std::size_t digits) {
    for (; digits > 0 || number > 0; number /= 10, digits -= digits > 0 ? 1 : 0) {
      add(static_cast<char>('0' + number % 10));
    }
  }
  void add(char c) { chars_[--start_] = c; }
  void end_column(std::size_t width) {
    while (column_end_ - start_ < width) add(' ');
    column_end_ = start_;
  }
  [[nodiscard]] std::string_view text() const { return {&chars_[start_], chars_.size() - start_}; }

 private:
  std::array<char, 48> chars_{};
  std::size_t start_ = chars_.size();
  std::size_t column_end_ = start_;
};

void append_frame_and_time(const Message& message, std::string& out) {
  Columns columns;
  if (message.time) {
    const auto microseconds = static_cast<std::uint64_t>(std::abs(message.time->count() / 1000));
    columns.add(microseconds % 1'000'000, 6);
    columns.add('.');
    columns.add(microseconds / 1'000'000, 1);
  }
  if (!message.time || *message.time < Time{}) columns.add('-');
  columns.end_column(12);
  columns.add(message.frame, 1);
  columns.end_column(5);
  out += columns.text();
}

}  // namespace

void Printer::print(const Message& message, std::string& out) {
  if (style_ != Style::kJson) print_line(message, out);
  if (style_ == Style::kLine) return;
  const SaTables::Records records = tables_.take(message);
  if (style_ == Style::kFields) return print_tables(message.packet.payload, records, out);
  text::Json json = json_of(message);
  std::vector<text::Json> more;
  more.reserve(records.bytes.size());
  for (const auto& record : records.bytes) more.push_back(json_of(*records.format, record));
  if (!more.empty()) json.add("records", more);
  out += json.str() + '\n';
}

void Printer::print_data(const Message& message, std::string& out) {
  if (style_ == Style::kJson) {
    out += data_json(message).str();
  } else {
    append_frame_and_time(message, out);
    append_data_words(message, out.append(route_of(message)));
  }
  out += '\n';
}

void Printer::print_line(const Message& message, std::string& out) {
  const Bytes mad = message.packet.payload;
  const auto header = mad::decode_at<mad::Header>(mad);
  append_frame_and_time(message, out);
  out.append(route_of(message)).append(type_of(mad));
  if (message.is_smp()) {
    out +=
        fmt::format("{} icrc={}\n", smp_line(judge::smp_of(message.packet)), name_of(message.icrc));
    return;
  }
  const auto body = body_of(mad);
  if (header.mgmt_class == mad::MadClass::kSa) {
    if (body) out.append(" ").append(body->format->name);
    append_sa_headers(mad, out);
  }
  if (header.status != 0) out += fmt::format(" mad_status={:#06x}", header.status);
  if (body) {
    for (const Highlight& each : highlights_of(*body->format))
      print_highlight(each, body->in(mad), out);
  }
  if (header.mgmt_class == mad::MadClass::kCm) append_records(mad, header, out);
  out.append(" icrc=").append(name_of(message.icrc)) += '\n';
}

void Printer::print_highlight(const Highlight& highlight, Bytes bytes, std::string& out) {
  const mad::FieldInfo& field = *highlight.field;
  out += highlight.label;
  if (!highlight.plain_hex) return append_field(field, bytes, out);
  std::uint64_t value = mad::read_bits(bytes.data(), field.offset, field.width);
  for (char* digit = &out.back(); value != 0; value >>= 4U)
    *digit-- = "0123456789abcdef"[value & 0xfU];
}

const std::vector<Printer::Highlight>& Printer::highlights_of(const mad::FormatInfo& format) {
  for (const Highlights& known : highlights_) {
    if (known.format == &format) return known.fields;
  }
  Highlights& fresh = highlights_.emplace_back(Highlights{&format});
  for (const mad::FieldInfo& field : format.fields) {
    const std::string name = name_of(field);
    if (std::count(kHighlighted.begin(), kHighlighted.end(), name) == 0) continue;
    const bool plain_hex = field.format == mad::Format::kHex && !has_gloss(name);
    const std::size_t digits = (field.width + 3) / 4;
    fresh.fields.push_back(
        {&field, ' ' + name + '=' + (plain_hex ? text::hex_number(0, digits) : ""), plain_hex});
  }
  return fresh.fields;
}

const std::string& Printer::route_of(const Message& message) {
  const Path& path = message.packet.path;
  for (const Route& route : routes_) {
    if (route.path == path && route.link == message.link && !route.words.empty())
      return route.words;
  }
  Route& route = routes_[next_route_++ % routes_.size()];
  route = {path, message.link,
           fmt::format("  {} -> {}  ", source_of(message), destination_of(message))};
  return route.words;
}

}  // namespace fpgacm::trace
