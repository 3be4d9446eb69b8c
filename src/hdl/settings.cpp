#include "hdl/settings.hpp"

#include "fpga_ref/config.hpp"
#include "sa/records.hpp"
#include "text/format.hpp"
#include "text/parse.hpp"

namespace fpgacm::hdl {
namespace {

Error unknown(std::string_view name) {
  return text::invalid_argument(fmt::format("the library knows no parameter {}", name),
                                "Use the SystemVerilog files of the same release");
}

Result<> set_mtu(Mtu& mtu, std::uint64_t bytes) {
  for (const Mtu each : {Mtu::k256, Mtu::k512, Mtu::k1024, Mtu::k2048, Mtu::k4096}) {
    if (mtu_bytes(each) != bytes) continue;
    mtu = each;
    return {};
  }
  return text::invalid_argument(fmt::format("MTU is {}", bytes),
                                "Use 256, 512, 1024, 2048 or 4096");
}

template <class T>
Result<> set_parsed(T& member, std::string_view name, const Result<T>& parsed) {
  if (!parsed) return text::invalid_argument(fmt::format("{}: {}", name, parsed.error()));
  member = *parsed;
  return {};
}

}  // namespace

Result<> set_number(Settings& settings, std::string_view name, std::uint64_t value) {
  const auto set = [&]<class T>(T& member, std::uint64_t min = 0,
                                std::uint64_t max = UINT64_MAX) -> Result<> {
    if (value < min || value > max) {
      return text::invalid_argument(fmt::format("{} is {}", name, value),
                                    fmt::format("Use {} to {}", min, max));
    }
    member = static_cast<T>(value);
    return {};
  };
  if (name == "FRAMING") return set(settings.framing, 0, static_cast<unsigned>(Framing::kMad));
  if (name == "SEED") return set(settings.seed);
  if (name == "CA_GUID") return set(settings.ca_guid.value);
  if (name == "SERVICE_ID") return set(settings.service.value);
  if (name == "MTU") return set_mtu(settings.mtu, value);
  if (name == "LID") return set(settings.lid.value, 1, sa::kLastUnicastLid.value);
  if (name == "PEER_LID") return set(settings.peer_lid.value, 1, sa::kLastUnicastLid.value);
  if (name == "MAC") return set(settings.mac);
  if (name == "PEER_MAC") return set(settings.peer_mac);
  if (name == "SLOTS") return set(settings.slots, 1, ref::kMaxSlots);
  if (name == "QP_TYPE") return set(settings.qp_type, 0, static_cast<unsigned>(QpType::kXrc));
  if (name == "QPN") return set(settings.qpn.value, 2, Qpn::kMax - 1);
  if (name == "CM_TIMEOUT") return set(settings.cm_timeout, 0, mad::kMaxExponent);
  if (name == "CM_RETRIES") return set(settings.cm_retries, 0, 15);
  if (name == "RING_BYTES") return set(settings.ring_size, 0, 1U << 30U);
  if (name == "ANSWER_NS") return set(settings.answer_time, 1, INT64_MAX / 2);
  return unknown(name);
}

Result<> set_text(Settings& settings, std::string_view name, std::string_view value) {
  if (name == "ADDRESS") return set_parsed(settings.address, name, parse_gid(value));
  if (name == "PEER_ADDRESS") return set_parsed(settings.peer_address, name, parse_gid(value));
  if (name == "PCAP")
    return set_parsed(settings.pcap, name, Result<std::string>{std::string{value}});
  if (name != "PRIVATE_DATA") return unknown(name);
  if (value.empty()) return {};
  return set_parsed(settings.private_data, name, text::parse_hex_bytes(value));
}

Result<> open_recorder(Settings& settings) {
  if (settings.pcap.empty() || settings.recorder) return {};
  return set_parsed(settings.recorder, "PCAP", Recorder::create(settings.pcap, settings.framing));
}

}  // namespace fpgacm::hdl
