#include "tools/export/constants.hpp"

#include <cctype>
#include <optional>

#include "fpga_ref/responder/transitions.hpp"
#include "mad/buffer_record.hpp"
#include "mad/catalog.hpp"
#include "mad/control.hpp"
#include "mad/fragment_header.hpp"
#include "mad/packet.hpp"
#include "mad/qp_rules.hpp"
#include "mad/sidr.hpp"
#include "mad/syndrome.hpp"
#include "sa/catalog.hpp"
#include "tools/export/enumerators.hpp"
#include "tools/trace/fields.hpp"

namespace fpgacm::exports {
namespace {

std::string upper(std::string text) {
  for (char& c : text) c = static_cast<char>(std::toupper(static_cast<unsigned char>(c)));
  return text;
}

template <class Message>
unsigned width_of(std::string_view name) {
  for (const mad::FieldInfo& field : mad::kFields<Message>) {
    if (field.name == name) return field.width;
  }
  return 0;
}

template <class T>
Constant value(const char* name, T number) {
  if constexpr (mad::detail::Strong<T>) {
    return {name, number.value, T::kBits};
  } else {
    return {name, number, sizeof(T) * 8};
  }
}

Section well_known() {
  constexpr std::uint8_t kUdSend = mad::opcode(mad::Service::kUd, mad::Operation::kSendOnly);
  return {"Well-known values",
          {{"MAD_SIZE", mad::kMadSize},
           value("MAD_BASE_VERSION", mad::kBaseVersion),
           value("MAD_CLASS_VERSION", mad::kClassVersion),
           value("MANAGEMENT_OPCODE", kUdSend),
           value("MANAGEMENT_QPN", mad::kManagementQp),
           value("MANAGEMENT_QKEY", mad::kManagementQKey),
           value("DATAGRAM_QKEY", mad::kDatagramQKey),
           value("DEFAULT_PKEY", kDefaultPKey),
           value("PERMISSIVE_LID", mad::kPermissiveLid),
           value("DEFAULT_SERVICE_ID", kDefaultService),
           value("DEFAULT_IP_SERVICE_ID", kDefaultIpService),
           value("DEFAULT_IB_PORT_SERVICE_ID", kDefaultIbPortService),
           value("ROCE_V2_UDP_PORT", mad::kRoceV2Port),
           value("NEXT_HEADER_BTH", mad::kNextHeaderBth),
           value("NEXT_HEADER_UDP", mad::kNextHeaderUdp),
           value("BUFFER_RECORD_MAGIC", mad::kBufferRecordMagic),
           value("BUFFER_RECORD_VERSION", mad::kBufferRecordVersion)}};
}

Section stream_values() {
  return {"The stream",
          {value("STREAM_VERSION", mad::kStreamVersion),
           value("STREAM_UNKNOWN_LENGTH", mad::kUnknownLength),
           {"STREAM_LEAST_SLOTS", mad::kLeastSlots},
           {"STREAM_LEAST_SLOT_SHIFT", mad::kLeastSlotShift},
           {"STREAM_CREDIT_SHARE", mad::kCreditShare},
           {"STREAM_SENDER_RECEIVES", mad::kSenderReceives},
           value("STREAM_FLAG_PACKED", mad::stream_flag::kPacked),
           value("STREAM_FLAG_FRAMES", mad::stream_flag::kFrames),
           value("STREAM_FLAG_NO_CRC", mad::stream_flag::kNoCrc),
           value("STREAM_FLAG_ANSWERS_PROBES", mad::stream_flag::kAnswersProbes),
           value("STREAM_FLAGS_MUST_BE_KNOWN", mad::stream_flag::kMustBeKnown),
           value("FRAGMENT_MAGIC", mad::kFragmentMagic),
           {"FRAGMENT_LEAST_ALIGN_SHIFT", mad::kLeastAlignShift},
           {"FRAGMENT_MOST_ALIGN_SHIFT", mad::kMostAlignShift}}};
}

Section control_values() {
  namespace capability = mad::capability;
  return {"Registers, and who a board is",
          {value("CONTROL_SERVICE_ID", kControlService),
           value("CONTROL_IP_SERVICE_ID", kControlIpService),
           value("IDENTITY_IP_SERVICE_ID", kIdentityIpService),
           value("KEY_RECORD_MAGIC", mad::kKeyRecordMagic),
           value("IDENTITY_MAGIC", mad::kIdentityMagic),
           value("IDENTITY_VERSION", mad::kIdentityVersion),
           value("CAPABILITY_REGISTERS", capability::kRegisters),
           value("CAPABILITY_NEEDS_KEY", capability::kNeedsKey),
           value("CAPABILITY_STREAM", capability::kStream),
           value("CAPABILITY_FRAMES", capability::kFrames), value("CAPABILITY_RC", capability::kRc),
           value("CAPABILITY_UC", capability::kUc)}};
}

Section syndromes() {
  namespace syndrome = mad::syndrome;
  return {"Values of AETH.syndrome. An ACK's low five bits are credits, and an RNR NAK's a timer",
          {value("AETH_SYNDROME_ACK", syndrome::kAck), value("AETH_SYNDROME_RNR", syndrome::kRnr),
           value("AETH_SYNDROME_SEQUENCE_ERROR", syndrome::kSequence),
           value("AETH_SYNDROME_INVALID_REQUEST", syndrome::kInvalid),
           value("AETH_SYNDROME_ACCESS_ERROR", syndrome::kAccess),
           value("AETH_SYNDROME_OPERATION_ERROR", syndrome::kOperation)}};
}

Section data_opcodes() {
  Section section{"Values of BTH.opcode on RC and UC"};
  for (const mad::Service service : {mad::Service::kRc, mad::Service::kUc}) {
    const auto last = service == mad::Service::kRc ? mad::Operation::kSendOnlyInvalidate
                                                   : mad::Operation::kWriteOnlyImmediate;
    for (unsigned number = 0; number <= static_cast<unsigned>(last); ++number) {
      const std::string operation = enumerator_name<mad::Operation>(number);
      if (operation.empty()) continue;
      const auto base = static_cast<unsigned>(service);
      section.constants.push_back(
          {"OPCODE_" + enumerator_name<mad::Service>(base) + '_' + operation, base | number, 8});
    }
  }
  return section;
}

Section attribute_ids() {
  Section section{"Values of MAD_HEADER.attribute_id"};
  for (const mad::CmFormat& entry : mad::cm_formats()) {
    section.constants.push_back(value("CM_ATTRIBUTE_", entry.attribute_id));
    section.constants.back().name += entry.format.name;
  }
  for (const sa::RecordFormat& entry : sa::record_formats()) {
    section.constants.push_back(value("SA_ATTRIBUTE_", entry.attribute_id));
    section.constants.back().name += entry.format.name;
  }
  return section;
}

template <class Enum, class Message>
Section values_of(const std::string& field, const std::string& prefix) {
  Section section{std::string{"Values of "} + Message::kName + '.' + field};
  for (unsigned number = 0; number <= UINT8_MAX; ++number) {
    const std::string name = enumerator_name<Enum>(number);
    if (name.empty()) continue;
    section.constants.push_back({prefix + name, number, width_of<Message>(field)});
  }
  return section;
}

// `mad_offset` is given for a format that has one place in a MAD.
Section layout_of(const std::string& name, const mad::FormatInfo& format,
                  std::optional<std::size_t> mad_offset) {
  Section section{"Layout of " + name, {{name + "_SIZE", format.size}}};
  for (const mad::FieldInfo& field : format.fields) {
    if (field.format == mad::Format::kReserved) continue;
    const std::string stem = name + '_' + upper(trace::name_of(field));
    const auto add = [&](const char* suffix, std::size_t number) {
      section.constants.push_back({stem + suffix, number});
    };
    add("_BYTE", field.offset / 8);
    add("_BIT", field.offset % 8);
    add("_WIDTH", field.width);
    if (!mad_offset) continue;
    add("_MAD_BYTE", *mad_offset + field.offset / 8);
    add("_MAD_LSB", (mad::kMadSize - *mad_offset) * 8 - field.offset - field.width);
  }
  return section;
}

void add_layouts(std::vector<Section>& sections) {
  for (const mad::FormatInfo& format : mad::header_formats()) {
    std::optional<std::size_t> offset;
    if (std::string_view{format.name} == mad::Header::kName) offset = 0;
    sections.push_back(layout_of(format.name, format, offset));
  }
  for (const mad::CmFormat& entry : mad::cm_formats()) {
    sections.push_back(layout_of(entry.format.name, entry.format, mad::Header::kSize));
  }
  std::size_t offset = mad::Header::kSize;
  for (const mad::FormatInfo& format : sa::header_formats()) {
    sections.push_back(layout_of(format.name, format, offset));
    offset += format.size;
  }
  for (const sa::RecordFormat& entry : sa::record_formats()) {
    sections.push_back(layout_of(std::string{"SA_"} + entry.format.name, entry.format, offset));
  }
}

}  // namespace

std::vector<Section> constants() {
  using mad::Header, mad::Rej, mad::Req;
  std::vector<Section> sections{
      well_known(), stream_values(), control_values(),
      values_of<ref::Cause, mad::Identity>("last_close", "CLOSE_CAUSE_"),
      values_of<mad::BufferKind, mad::BufferRecord>("kind", "BUFFER_KIND_"), attribute_ids(),
      values_of<mad::MadClass, Header>("mgmt_class", "MGMT_CLASS_"),
      values_of<mad::Method, Header>("method", "METHOD_"),
      values_of<mad::TransportService, Req>("transport_service_type", "TRANSPORT_"),
      values_of<mad::ExtendedTransport, Req>("extended_transport_type", "EXTENDED_TRANSPORT_"),
      values_of<Mtu, Req>("path_mtu", "MTU_"),
      values_of<mad::Failover, mad::Rep>("failover", "FAILOVER_"),
      values_of<RejectReason, Rej>("reason", "REASON_"),
      values_of<mad::Rejected, Rej>("message_rejected", "REJECTED_"),
      values_of<mad::Acknowledged, mad::Mra>("message_acknowledged", "ACKNOWLEDGED_"),
      values_of<mad::SidrStatus, mad::SidrRep>("status", "SIDR_STATUS_"),
      values_of<mad::AprStatus, mad::Apr>("status", "APR_STATUS_"),
      values_of<mad::LinkNext, mad::Lrh>("next_header", "LINK_NEXT_"),
      // An opcode is one of each, ORed.
      values_of<mad::Service, mad::Bth>("opcode", "OPCODE_SERVICE_"),
      values_of<mad::Operation, mad::Bth>("opcode", "OPCODE_OPERATION_"), data_opcodes(),
      syndromes()};
  add_layouts(sections);
  return sections;
}

}  // namespace fpgacm::exports
