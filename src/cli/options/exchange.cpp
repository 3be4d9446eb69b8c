#include "cli/options/exchange.hpp"

#include "cli/options/shared.hpp"
#include "cli/options/value_parsers.hpp"
#include "mad/qp_rules.hpp"

namespace fpgacm::cli {
namespace {

constexpr std::uint64_t kLargestMessage = 1U << 30U;

}  // namespace

void ExchangeFlags::declare(Options& options) {
  const auto psn = number<Psn, std::uint32_t>("PSN", 0, Psn::kMax);
  const bool connects = role_ == Role::kActive;
  Choice<Name> names;
  for (const Exchange each :
       {Exchange::kCm, Exchange::kUdp, Exchange::kPingpong, Exchange::kManual})
    names.add(to_string(each), {each});
  if (connects) names.add("feroce", {Exchange::kManual, true});
  options.value({"--exchange", "NAME",
                 fmt::format("cm (default); or with no CM: udp, pingpong{} or manual",
                             connects ? ", feroce" : "")},
                name_, names);
  options.value({"--exchange-port", "N",
                 fmt::format("Its port (default: 18516 for udp, 18515 for pingpong{})",
                             connects ? ", 17185 for feroce" : "")},
                port_, number<std::uint16_t>("port", 1, UINT16_MAX));
  options.value({"--size", "BYTES", "Of each ping-pong message (default: 4096)"}, size_,
                number<std::uint32_t>("size", 1, kLargestMessage));
  options.value({"--iters", "N", "Ping-pong round trips (default: 1000)"}, iterations_,
                number<std::uint32_t>("iterations", 1, UINT32_MAX));
  if (role_ == Role::kPassive)
    options.value({"--peer", "PEER", "manual: the peer's address"}, peer_, find_peer);
  options.value({"--peer-qpn", "QPN", "manual: the peer's QPN"}, peer_qpn_,
                number<Qpn, std::uint32_t>("QPN", 0, Qpn::kMax - 1));
  options.value({"--send-psn", "PSN", "manual: the first PSN that WE send and the peer expects"},
                send_psn_, psn);
  options.value({"--receive-psn", "PSN", "manual: the first PSN that the PEER sends and we expect"},
                receive_psn_, psn);
  options.value({"--qpn", "QPN", "manual: our own QPN, on the udp transport or with --no-qp"}, qpn_,
                number<Qpn, std::uint32_t>("QPN", 2, Qpn::kMax - 1));
}

Result<> ExchangeFlags::check(bool streams, bool only_takes_uc) const {
  const bool manual = kind() == Exchange::kManual;
  const bool has_peer = peer_ != Peer{};
  if (!manual && (has_peer || qpn_ || peer_qpn_ || send_psn_ || receive_psn_)) {
    return text::invalid_argument("--peer and the QPN and PSN flags need --exchange manual");
  }
  if (port_ && !is_feroce() && (manual || kind() == Exchange::kCm))
    return text::invalid_argument("--exchange-port needs --exchange udp, pingpong or feroce");
  if (manual && (role_ == Role::kActive || !streams)) return check_manual(streams, only_takes_uc);
  const bool has_private_data = kind() == Exchange::kCm || kind() == Exchange::kUdp;
  if (has_private_data && plays())
    return text::invalid_argument("--size and --iters need --exchange pingpong or manual");
  if (has_private_data || !streams) return {};
  return text::invalid_argument(
      fmt::format("the {} exchange cannot carry a stream's buffer record", to_string(kind())),
      "Use --exchange udp or cm");
}

Result<> ExchangeFlags::check_manual(bool streams, bool only_takes_uc) const {
  const bool sends = !only_takes_uc || sets_game();
  if (sends && peer_qpn_ && !mad::is_data_qp(*peer_qpn_))
    return text::invalid_argument("--peer-qpn must be 2 or more, unless UC only receives");
  if (streams || is_feroce()) {
    if (!sets_game()) return {};
    return text::invalid_argument("--size and --iters exclude --receive and --exchange feroce");
  }
  if (sends && !(peer_qpn_ && send_psn_ && receive_psn_))
    return text::invalid_argument(
        "--exchange manual needs --peer-qpn, --send-psn and --receive-psn");
  if (role_ == Role::kPassive && peer_ == Peer{})
    return text::invalid_argument("--exchange manual needs --peer");
  return {};
}

HostOptions ExchangeFlags::applied_to(HostOptions options, std::optional<Mtu> mtu) const {
  options.exchange = {.kind = kind(), .port = port_.value_or(0), .mtu = mtu};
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
