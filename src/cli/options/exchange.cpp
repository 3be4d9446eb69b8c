#include "cli/options/exchange.hpp"

#include "cli/options/shared.hpp"
#include "cli/options/value_parsers.hpp"

namespace fpgacm::cli {
namespace {

constexpr std::uint64_t kLargestMessage = 1U << 30U;

}  // namespace

void ExchangeFlags::declare(Options& options) {
  const auto qpn = number<Qpn, std::uint32_t>("QPN", 2, Qpn::kMax - 1);
  const auto psn = number<Psn, std::uint32_t>("PSN", 0, Psn::kMax);
  options.value({"--exchange", "NAME", "cm (default); or with no CM: udp, pingpong or manual"},
                exchange_.kind,
                one_of({Exchange::kCm, Exchange::kUdp, Exchange::kPingpong, Exchange::kManual}));
  options.value({"--exchange-port", "N", "Its port (default: 18516 for udp, 18515 for pingpong)"},
                exchange_.port, number<std::uint16_t>("port", 1, UINT16_MAX));
  options.value({"--size", "BYTES", "Of each ping-pong message (default: 4096)"}, size_,
                number<std::uint32_t>("size", 1, kLargestMessage));
  options.value({"--iters", "N", "Ping-pong round trips (default: 1000)"}, iterations_,
                number<std::uint32_t>("iterations", 1, UINT32_MAX));
  if (role_ == Role::kPassive)
    options.value({"--peer", "PEER", "manual: the peer's address"}, peer_, find_peer);
  options.value({"--peer-qpn", "QPN", "manual: the peer's QPN"}, peer_qpn_, qpn);
  options.value({"--send-psn", "PSN", "manual: the first PSN that WE send and the peer expects"},
                send_psn_, psn);
  options.value({"--receive-psn", "PSN", "manual: the first PSN that the PEER sends and we expect"},
                receive_psn_, psn);
  options.value({"--qpn", "QPN", "manual: our own QPN, on the udp transport or with --no-qp"}, qpn_,
                qpn);
}

Result<> ExchangeFlags::check(bool streams) const {
  const bool manual = kind() == Exchange::kManual;
  const bool has_peer = peer_ != Peer{};
  if (!manual && (has_peer || qpn_ || peer_qpn_ || send_psn_ || receive_psn_)) {
    return text::invalid_argument("--peer and the QPN and PSN flags need --exchange manual");
  }
  if (manual && !(peer_qpn_ && send_psn_ && receive_psn_)) {
    return text::invalid_argument(
        "--exchange manual needs --peer-qpn, --send-psn and --receive-psn");
  }
  if (manual && role_ == Role::kPassive && !has_peer)
    return text::invalid_argument("--exchange manual needs --peer");
  if (exchange_.port != 0 && (manual || kind() == Exchange::kCm)) {
    return text::invalid_argument("--exchange-port needs --exchange udp or pingpong");
  }
  const bool has_private_data = kind() == Exchange::kCm || kind() == Exchange::kUdp;
  if (has_private_data && plays())
    return text::invalid_argument("--size and --iters need --exchange pingpong or manual");
  if (has_private_data || !streams) return {};
  return text::invalid_argument(
      fmt::format("the {} exchange cannot carry a stream's buffer record", to_string(kind())),
      "Use --exchange udp or cm");
}

HostOptions ExchangeFlags::applied_to(HostOptions options, std::optional<Mtu> mtu) const {
  options.exchange = exchange_;
  options.exchange.mtu = mtu;
  return options;
}

Result<std::optional<App>> ExchangeFlags::app(const std::optional<App>& other,
                                              std::optional<Milliseconds> timeout) const {
  if (other && (size_ || iterations_))
    return text::invalid_argument("--app excludes --size and --iters");
  if (other || !plays()) return other;
  const PingpongOptions usual;
  return std::optional{App::pingpong(
      role_, {size_.value_or(usual.size), iterations_.value_or(usual.iterations), timeout})};
}

}  // namespace fpgacm::cli
