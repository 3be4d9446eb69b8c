#include "tools/trace/fields.hpp"

#include <algorithm>
#include <array>
#include <utility>

#include "judge/control.hpp"
#include "mad/buffer_record.hpp"
#include "mad/catalog.hpp"
#include "mad/cm_codec.hpp"
#include "mad/ip_cm.hpp"
#include "mad/smp.hpp"
#include "mad/smp_catalog.hpp"
#include "sa/catalog.hpp"
#include "sa/records.hpp"
#include "text/format.hpp"

namespace fpgacm::trace {
namespace {

using mad::Method;

constexpr auto kSaTypes = std::to_array<std::pair<Method, std::string_view>>({
    {Method::kGet, "SA_GET"},
    {Method::kGetResp, "SA_GET_RESP"},
    {Method::kSet, "SA_SET"},
    {Method::kGetTable, "SA_GET_TABLE"},
    {Method::kGetTableResp, "SA_GET_TABLE_RESP"},
    {Method::kDelete, "SA_DELETE"},
    {Method::kDeleteResp, "SA_DELETE_RESP"},
    {Method::kReport, "SA_REPORT"},
    {Method::kReportResp, "SA_REPORT_RESP"},
    {Method::kGetTraceTable, "SA_GET_TRACE_TABLE"},
    {Method::kGetMulti, "SA_GET_MULTI"},
    {Method::kGetMultiResp, "SA_GET_MULTI_RESP"},
});

struct SmpType {
  Method method;
  std::string_view by_lid;
  std::string_view directed;
};

// The last is for any other method.
constexpr auto kSmpTypes = std::to_array<SmpType>({
    {Method::kGet, "SMP_GET", "DR_SMP_GET"},
    {Method::kSet, "SMP_SET", "DR_SMP_SET"},
    {Method::kGetResp, "SMP_GET_RESP", "DR_SMP_GET_RESP"},
    {Method::kTrap, "SMP_TRAP", "DR_SMP_TRAP"},
    {Method::kTrapRepress, "SMP_TRAP_REPRESS", "DR_SMP_TRAP_REPRESS"},
    {Method{}, "SMP_UNKNOWN", "DR_SMP_UNKNOWN"},
});

std::string_view smp_type(const mad::Header& header) {
  const SmpType& type =
      *std::ranges::find(kSmpTypes.begin(), kSmpTypes.end() - 1, header.method, &SmpType::method);
  return header.mgmt_class == mad::MadClass::kSubnet ? type.by_lid : type.directed;
}

// A Get's data means nothing.
std::optional<Part> smp_body(const mad::Header& header) {
  const mad::SmpFormat* known = mad::find_smp_format(header.attribute_id);
  if (known == nullptr || header.method == Method::kGet) return std::nullopt;
  return Part{&known->format, mad::kSmpDataOffset};
}

constexpr mad::FormatInfo kIpCmFormat = mad::describe<mad::IpCmHeader>();
constexpr mad::FormatInfo kBufferFormat = mad::describe<mad::BufferRecord>();
constexpr mad::FormatInfo kLimitsFormat = mad::describe<mad::WindowLimits>();
constexpr mad::FormatInfo kIdentityFormat = mad::describe<mad::Identity>();

bool is_cm(Bytes mad, mad::CmAttribute attribute) {
  const auto header = mad::decode_at<mad::Header>(mad);
  return header.mgmt_class == mad::MadClass::kCm && mad::cm_attribute(header) == attribute;
}

std::optional<Part> sa_body(Bytes mad, const mad::Header& header) {
  const auto rmpp = mad::decode_at<sa::RmppHeader>(mad, sa::kRmppOffset);
  const bool is_empty_table =
      header.method == Method::kGetTableResp &&
      mad::decode_at<sa::SaHeader>(mad, sa::kSaHeaderOffset).attribute_offset == 0;
  if (is_empty_table || (rmpp.active && (rmpp.type > sa::RmppType::kData || rmpp.segment > 1)))
    return std::nullopt;
  const bool port_info = header.attribute_id == mad::kClassPortInfoAttribute ||
                         (header.status & mad::kStatusRedirect) != 0;
  const mad::FormatInfo* format = port_info ? mad::find_cm_format(mad::kClassPortInfoAttribute)
                                            : sa::find_record_format(header.attribute_id);
  if (format == nullptr) return std::nullopt;
  return Part{format, sa::kDataOffset};
}

// Private data is the last field of each CM message that has any.
std::optional<std::size_t> private_data_offset(Bytes mad) {
  const auto body = body_of(mad);
  if (!body || body->format->size != mad::kCmBodySize) return std::nullopt;
  return body->offset + body->format->fields.back().offset / 8;
}

std::optional<ServiceId> requested_service(Bytes mad) {
  const auto header = mad::decode_at<mad::Header>(mad);
  if (header.mgmt_class != mad::MadClass::kCm) return std::nullopt;
  if (mad::cm_attribute(header) == mad::CmAttribute::kReq) {
    return mad::decode_at<mad::Req>(mad, mad::Header::kSize).service_id;
  }
  if (mad::cm_attribute(header) != mad::CmAttribute::kSidrReq) return std::nullopt;
  return mad::decode_at<mad::SidrReq>(mad, mad::Header::kSize).service_id;
}

Bytes area_of(const mad::FieldInfo& field, Bytes bytes) {
  return bytes.subspan(field.offset / 8, field.width / 8);
}

}  // namespace

std::string_view type_of(Bytes mad) {
  const auto header = mad::decode_at<mad::Header>(mad);
  if (header.mgmt_class == mad::MadClass::kCm) {
    const mad::FormatInfo* format = mad::find_cm_format(header.attribute_id);
    return format != nullptr ? format->name : "CM_UNKNOWN";
  }
  if (mad::is_subnet_class(header.mgmt_class)) return smp_type(header);
  for (const auto& [method, name] : kSaTypes) {
    if (method == header.method) return name;
  }
  return "SA_UNKNOWN";
}

std::optional<mad::Header> header_for(std::string_view type) {
  mad::Header header{.mgmt_class = mad::MadClass::kCm, .method = Method::kSend};
  if (type == "CM_UNKNOWN") return header;
  for (const mad::CmFormat& entry : mad::cm_formats()) {
    header.attribute_id = entry.attribute_id;
    if (type == entry.format.name) return header;
  }
  for (const auto& [method, name] : kSaTypes) {
    if (type == name) return mad::Header{.mgmt_class = mad::MadClass::kSa, .method = method};
  }
  if (type == "SA_UNKNOWN") return mad::Header{.mgmt_class = mad::MadClass::kSa};
  for (const SmpType& each : kSmpTypes) {
    if (type != each.by_lid && type != each.directed) continue;
    return mad::Header{
        .mgmt_class = type == each.by_lid ? mad::MadClass::kSubnet : mad::MadClass::kSubnetDirected,
        .class_version = mad::kSmpVersion,
        .method = each.method};
  }
  return std::nullopt;
}

std::optional<Part> body_of(Bytes mad) {
  const auto header = mad::decode_at<mad::Header>(mad);
  if (header.mgmt_class == mad::MadClass::kSa) return sa_body(mad, header);
  if (mad::is_subnet_class(header.mgmt_class)) return smp_body(header);
  const mad::FormatInfo* format = mad::find_cm_format(header.attribute_id);
  if (format == nullptr) return std::nullopt;
  return Part{format, mad::Header::kSize};
}

std::optional<Part> smp_header_of(Bytes mad) {
  if (!mad::is_subnet_class(mad::MadClass{mad[1]})) return std::nullopt;
  return Part{&mad::smp_header_format(), mad::Header::kSize};
}

std::optional<Part> smp_paths_of(Bytes mad) {
  if (!smp_header_of(mad)) return std::nullopt;
  return Part{&mad::smp_paths_format(), mad::kInitialPathOffset};
}

std::optional<Part> ip_cm_header_of(Bytes mad) {
  const auto service = requested_service(mad);
  const auto offset = private_data_offset(mad);
  if (!service || !offset || !mad::find_ip_cm_header(*service, mad.subspan(*offset)))
    return std::nullopt;
  return Part{&kIpCmFormat, *offset};
}

std::optional<Part> buffer_record_of(Bytes mad) {
  auto offset = private_data_offset(mad);
  if (!offset) return std::nullopt;
  if (ip_cm_header_of(mad)) *offset += mad::IpCmHeader::kSize;
  if (!mad::find_buffer_record(mad.subspan(*offset))) return std::nullopt;
  return Part{&kBufferFormat, *offset};
}

// A REP does not name its service. But no other memory starts at 0 and has limits behind it.
std::optional<Part> window_limits_of(Bytes mad) {
  const auto offset = is_cm(mad, mad::CmAttribute::kRep) ? private_data_offset(mad) : std::nullopt;
  const auto window = offset ? judge::window_in(mad.subspan(*offset)) : std::nullopt;
  if (!window || window->longest_read == 1) return std::nullopt;
  return Part{&kLimitsFormat, *offset + mad::BufferRecord::kSize};
}

std::optional<Part> identity_of(Bytes mad) {
  if (!is_cm(mad, mad::CmAttribute::kSidrRep)) return std::nullopt;
  const auto rep = mad::decode_at<mad::SidrRep>(mad, mad::Header::kSize);
  if (!judge::is_identity_service(rep.service_id) || !judge::identity_in(rep.private_data))
    return std::nullopt;
  return Part{&kIdentityFormat, mad.size() - mad::Identity::kSize};
}

std::string name_of(const mad::FieldInfo& field) {
  if (field.format != mad::Format::kReserved) return std::string{field.prefix} + field.name;
  return fmt::format("reserved_{}_{}", field.offset / 8, field.offset % 8);
}

void append_value(const mad::FieldInfo& field, Bytes bytes, std::string& out) {
  if (field.format == mad::Format::kBytes) {
    out += text::hex(text::without_trailing_zeros(area_of(field, bytes)));
  } else if (field.format == mad::Format::kText) {
    const Bytes name = text::without_trailing_zeros(area_of(field, bytes));
    out.append(name.begin(), name.end());
  } else if (field.format == mad::Format::kGid) {
    Gid gid;
    std::copy_n(&bytes[field.offset / 8], gid.bytes.size(), gid.bytes.begin());
    out += to_string(gid);
  } else if (field.format == mad::Format::kDecimal) {
    out += fmt::format_int{mad::read_bits(bytes.data(), field.offset, field.width)}.c_str();
  } else {
    text::append_hex_number(mad::read_bits(bytes.data(), field.offset, field.width),
                            (field.width + 3) / 4, out);
  }
}

std::string value_of(const mad::FieldInfo& field, Bytes bytes) {
  std::string value;
  append_value(field, bytes, value);
  return value;
}

bool is_zero(const mad::FieldInfo& field, Bytes bytes) {
  if (field.width <= 64) return mad::read_bits(bytes.data(), field.offset, field.width) == 0;
  return text::without_trailing_zeros(area_of(field, bytes)).empty();
}

}  // namespace fpgacm::trace
