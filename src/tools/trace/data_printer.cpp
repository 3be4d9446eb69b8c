#include "tools/trace/data_printer.hpp"

#include <algorithm>
#include <array>
#include <iterator>

#include "mad/syndrome.hpp"
#include "text/format.hpp"

namespace fpgacm::trace {
namespace {

// Empty for an opcode whose headers we do not know.
std::string opcode_name(std::uint8_t opcode) {
  static constexpr auto kServices =
      std::to_array<std::string_view>({"RC", "UC", "", "UD", "", "XRC", "", ""});
  static constexpr std::array<std::string_view, 32> kOperations{"SEND_FIRST",
                                                                "SEND_MIDDLE",
                                                                "SEND_LAST",
                                                                "SEND_LAST_IMM",
                                                                "SEND_ONLY",
                                                                "SEND_ONLY_IMM",
                                                                "WRITE_FIRST",
                                                                "WRITE_MIDDLE",
                                                                "WRITE_LAST",
                                                                "WRITE_LAST_IMM",
                                                                "WRITE_ONLY",
                                                                "WRITE_ONLY_IMM",
                                                                "READ_REQUEST",
                                                                "READ_RESPONSE_FIRST",
                                                                "READ_RESPONSE_MIDDLE",
                                                                "READ_RESPONSE_LAST",
                                                                "READ_RESPONSE_ONLY",
                                                                "ACK",
                                                                "ATOMIC_ACK",
                                                                "COMPARE_SWAP",
                                                                "FETCH_ADD",
                                                                "",
                                                                "SEND_LAST_INV",
                                                                "SEND_ONLY_INV"};
  if (opcode == 0x80 || opcode == 0x81) return "CNP";
  const std::string_view service = kServices.at(opcode >> 5U);
  const std::string_view operation = kOperations.at(opcode % kOperations.size());
  return service.empty() || operation.empty() ? "" : fmt::format("{}_{}", service, operation);
}

std::string data_type_of(const mad::Packet& packet) {
  std::string name = opcode_name(packet.bth.opcode);
  if (name.empty()) return fmt::format("OPCODE_{:#04x}", packet.bth.opcode);
  const std::uint8_t code = packet.aeth.syndrome;
  if (mad::operation_of(packet.bth.opcode) != mad::Operation::kAcknowledge ||
      mad::syndrome::is_ack(code))
    return name;
  return name.replace(name.rfind("ACK"), 3, mad::syndrome::is_rnr(code) ? "RNR_NAK" : "NAK");
}

// Gives `show` each field's name and value: a string for hex, and otherwise a number.
void show_data_fields(const Message& message, auto show) {
  const mad::Packet& packet = message.packet;
  const mad::Extensions has = mad::extensions_of(packet.bth.opcode);
  show("qpn", to_string(packet.bth.destination_qp));
  show("psn", to_string(packet.bth.psn));
  if (packet.bth.acknowledge_request) show("ack_request", 1);
  if (has.deth) {
    show("qkey", to_string(packet.deth.qkey));
    show("source_qp", to_string(packet.deth.source_qp));
  }
  if (has.xrceth) show("srqn", to_string(packet.xrceth.srq_number));
  if (has.reth && !message.lacks_headers) {
    show("address", text::hex_number(packet.reth.virtual_address, 16));
    show("rkey", text::hex_number(packet.reth.rkey, 8));
    show("length", packet.reth.dma_length);
  }
  if (has.aeth) {
    show("syndrome", text::hex_number(packet.aeth.syndrome, 2));
    show("msn", packet.aeth.message_sequence_number);
  }
  if (has.immediate && !message.lacks_headers)
    show("immediate", text::hex_number(packet.immediate.data, 8));
  show("bytes", packet.payload.size());
  show("icrc", name_of(message.icrc));
}

}  // namespace

void append_data_words(const Message& message, std::string& out) {
  out += data_type_of(message.packet);
  show_data_fields(message, [&](std::string_view name, const auto& value) {
    fmt::format_to(std::back_inserter(out), " {}={}", name, value);
  });
}

text::Json data_json(const Message& message) {
  text::Json json;
  json.add("event", "data")
      .add("frame", message.frame)
      .add_encoded("time", message.time ? text::seconds(*message.time, 9) : "null")
      .add("src", source_of(message))
      .add("dst", destination_of(message))
      .add("type", data_type_of(message.packet));
  show_data_fields(message,
                   [&](std::string_view name, const auto& value) { json.add(name, value); });
  return json;
}

}  // namespace fpgacm::trace
