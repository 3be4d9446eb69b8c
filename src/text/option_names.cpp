// What each front end calls each option.
#include <string>
#include <string_view>

#include <fmt/format.h>

#include "text/advice.hpp"

namespace fpgacm::text {
namespace {

// A name is empty where a front end lacks the option.
struct Names {
  std::string_view cpp;
  std::string_view command_line;
  std::string_view c;
  std::string_view python;
};

// NOLINTNEXTLINE(readability-function-size): a table, as a switch so that it lacks no option.
Names names_of(OptionId option) {
  switch (option) {
    case OptionId::kCa: return {"HostOptions::ca", "--ca", "fpgacm_host_options.ca", "ca"};
    case OptionId::kPort:
      return {"HostOptions::port", "--port", "fpgacm_host_options.port", "port"};
    case OptionId::kBind:
      return {"HostOptions::bind", "--bind", "fpgacm_host_options.bind", "bind"};
    case OptionId::kRecord:
      return {"HostOptions::record", "--record", "fpgacm_host_options.record", "record"};
    case OptionId::kOverwriteRecord:
      return {"HostOptions::overwrite_record", "--overwrite",
              "fpgacm_host_options.overwrite_record", "overwrite_record=True"};
    case OptionId::kMaxConnections:
      return {"HostOptions::max_connections", "--max-connections",
              "fpgacm_host_options.max_connections", "max_connections"};
    case OptionId::kTransportUmad:
      return {"Backend::kUmad", "--transport umad", "FPGACM_TRANSPORT_UMAD", R"(transport="umad")"};
    case OptionId::kTransportKernel:
      return {"Backend::kKernel", "--transport kernel", "FPGACM_TRANSPORT_KERNEL",
              R"(transport="kernel")"};
    case OptionId::kTransportUdp:
      return {"Backend::kUdp", "--transport udp", "FPGACM_TRANSPORT_UDP", R"(transport="udp")"};
    case OptionId::kTransportLink:
      return {"Backend::kLink", "--transport link", "FPGACM_TRANSPORT_LINK", R"(transport="link")"};
    case OptionId::kCable:
      return {"LinkOptions::cable", "--link", "fpgacm_host_options.cable", "link"};
    case OptionId::kGuid:
      return {"LinkOptions::guid", "--guid", "fpgacm_host_options.guid", "guid"};
    case OptionId::kVlan:
      return {"LinkOptions::vlan", "--vlan", "fpgacm_host_options.vlan", "vlan"};
    case OptionId::kExchangePort: return {"ExchangeOptions::port", "--exchange-port", "", ""};
    case OptionId::kManual: return {"ConnectOptions::manual", "--peer-qpn, --send-psn", "", ""};
    case OptionId::kDlid:
      return {"PathOptions::dlid", "--dlid", "fpgacm_connect_options.dlid", "dlid"};
    case OptionId::kPkey:
      return {"PathOptions::pkey", "--pkey", "fpgacm_connect_options.pkey", "pkey"};
    case OptionId::kMtu: return {"PathOptions::mtu", "--mtu", "fpgacm_connect_options.mtu", "mtu"};
    case OptionId::kSl: return {"PathOptions::sl", "--sl", "fpgacm_connect_options.sl", "sl"};
    case OptionId::kIpoibPort:
      return {"PathOptions::ipoib_port", "--ipoib-port", "fpgacm_connect_options.ipoib_port",
              "ipoib_port"};
    case OptionId::kHandshakeOnly:
      return {"QpOptions::handshake_only", "--no-qp", "handshake_only", ""};
    case OptionId::kPsn: return {"QpOptions::psn", "--receive-psn", "psn", ""};
    case OptionId::kLiveness:
      return {"QpOptions::liveness", "--liveness", "liveness_ms", "liveness"};
    case OptionId::kQpType:
      return {"ConnectOptions::qp_type", "--qp-type", "fpgacm_connect_options.qp_type", "qp_type"};
    case OptionId::kTimeout: return {"`timeout`", "--timeout", "`timeout_ms`", "`timeout`"};
    case OptionId::kConnectTimeout:
      return {"ConnectOptions::timeout", "--timeout", "fpgacm_connect_options.timeout_ms",
              "timeout"};
    case OptionId::kLookupTimeout: return {"LookupOptions::timeout", "--timeout", "", ""};
    case OptionId::kService: return {"`service`", "--service-id", "`service`", "`service`"};
    case OptionId::kTcpService:
      return {"an ip_service in PortSpace::kTcp", "--service-id tcp:PORT", "the service tcp:PORT",
              R"(service="tcp:PORT")"};
    case OptionId::kUdpService:
      return {"an ip_service in PortSpace::kUdp", "--service-id udp:PORT", "the service udp:PORT",
              R"(service="udp:PORT")"};
    case OptionId::kIbService:
      return {"an ip_service in PortSpace::kIb", "--service-id ib:PORT", "the service ib:PORT",
              R"(service="ib:PORT")"};
    case OptionId::kRingSize:
      return {"ReceiveOptions::ring_size", "--buffer", "fpgacm_receive_options.ring_size",
              "ring_size"};
    case OptionId::kFreeRunning:
      return {"ReceiveOptions::free_running", "--free-running",
              "fpgacm_receive_options.free_running", "free_running=True"};
    case OptionId::kReconnect:
      return {"ReceiveOptions::reconnect", "--reconnect", "fpgacm_receive_options.reconnect",
              "reconnect"};
    case OptionId::kAllowGaps:
      return {"ReceiveOptions::allow_gaps", "--allow-gaps", "fpgacm_receive_options.allow_gaps",
              "allow_gaps=True"};
    case OptionId::kKey:
      return {"ControlOptions::key", "FPGACM_KEY", "fpgacm_control_options.key", "key"};
    case OptionId::kTraceFormat: return {"ReadOptions::format", "--format", "", "format"};
    case OptionId::kBus: return {"ReadOptions::buses", "--bus", "", ""};
    case OptionId::kClock: return {"ReadOptions::clock", "--clock", "", ""};
    case OptionId::kWordOrder: return {"ReadOptions::word_order", "--word-order", "", "word_order"};
  }
  return {};
}

std::string joined(std::string_view name, std::string_view sign, std::string_view value) {
  return value.empty() ? std::string{name} : fmt::format("{}{}{}", name, sign, value);
}

std::string python_value(OptionId option, std::string_view value) {
  if (value.empty() || option == OptionId::kPort) return std::string{value};
  return fmt::format(R"("{}")", value);
}

}  // namespace

std::string spell(OptionId option, std::string_view value, Spelling spelling) {
  const Names names = names_of(option);
  if (spelling == Spelling::kCommandLine) return joined(names.command_line, " ", value);
  if (spelling == Spelling::kC && !names.c.empty()) return joined(names.c, " = ", value);
  if (spelling == Spelling::kPython && !names.python.empty())
    return joined(names.python, "=", python_value(option, value));
  return joined(names.cpp, " = ", value);
}

}  // namespace fpgacm::text
