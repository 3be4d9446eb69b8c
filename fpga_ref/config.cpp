#include "fpga_ref/config.hpp"

#include <algorithm>

#include "mad/qp_rules.hpp"
#include "mad/timing.hpp"

namespace fpgacm::ref {

const char* find_fault(const Config& config, std::size_t slots) {
  // The words are few because firmware pays for each.
  if (slots - 1 >= kMaxSlots) return "slots: 1 to 4096";
  if (config.services.size() - 1 >= kMaxServices) return "services: 1 to 255";
  const Qpn last_qpn{config.first_qpn.value + static_cast<std::uint32_t>(slots) - 1};
  if (!mad::is_data_qp(config.first_qpn) || !mad::is_data_qp(last_qpn))
    return "QPNs: 2 to 0xfffffe";
  if (config.tick_ns - 1 >= 1'000'000'000) return "tick: 1 ns to 1 s";
  if (!is_valid(config.mtu)) return "bad MTU";
  if (config.qp_types > kAllQpTypes) return "bad QP types";
  if (config.rnr_retry_count > 7) return "bad RNR retry";
  const unsigned exponents = config.ack_delay | config.max_response_timeout |
                             config.max_service_timeout | config.probe_timeout;
  if (exponents > mad::kMaxExponent) return "bad timeout";
  return nullptr;
}

// Long division a bit at a time, since the dividend needs up to 44 bits.
Ticks ticks_of(unsigned exponent, std::uint32_t tick_ns) {
  constexpr unsigned kUnitBits = 12;  // 4096 ns
  Ticks quotient = 0;
  std::uint32_t remainder = 1;
  for (unsigned bits_left = exponent + kUnitBits; quotient < kLongestWait; --bits_left) {
    if (remainder >= tick_ns) {
      remainder -= tick_ns;
      ++quotient;
    }
    if (bits_left == 0) return std::min(quotient + (remainder != 0 ? 1 : 0), kLongestWait);
    quotient *= 2;
    remainder *= 2;
  }
  return kLongestWait;
}

}  // namespace fpgacm::ref
