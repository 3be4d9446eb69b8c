#include "cli/options/agent.hpp"

#include <algorithm>
#include <limits>
#include <random>

#include "cli/options/value_parsers.hpp"
#include "cli/output.hpp"
#include "port/link/smp_port.hpp"
#include "port/umad/smp_port.hpp"

namespace fpgacm::cli {
namespace {

// A simulation may take a while to start.
constexpr Milliseconds kWaitForBoard{60'000};

Result<std::vector<std::uint8_t>> parse_route(std::string_view text) {
  constexpr unsigned kHighestPort = 254;
  if (!text.starts_with("0,") || std::ranges::count(text, ',') > mad::kMaxHops) {
    return text::invalid_argument(
        fmt::format("{} is not a directed route of 1 to 63 hops", text::quote(text)),
        "Write 0, and then the port to leave by at each hop: 0,1,5");
  }
  std::vector<std::uint8_t> route;
  for (std::size_t comma = 1; comma != std::string_view::npos;) {
    text.remove_prefix(comma + 1);
    comma = text.find(',');
    const auto port = text::parse_number(text.substr(0, comma), "port", 1, kHighestPort);
    if (!port) return port.error();
    route.push_back(static_cast<std::uint8_t>(*port));
  }
  return route;
}

}  // namespace

void AgentOptions::declare(Options& options) {
  options.flag("--agent", "Examine an InfiniBand board's management agent, in place of its CM",
               wanted_);
  options.value({"--route", "PORTS",
                 "With --agent, the directed route, such as 0,1,5 (default: our neighbour)"},
                route_, parse_route);
  options.flag("--set", "With --agent, also send Sets, which give a port in Init a LID and arm it",
               may_set_);
  options.value({"--m-key", "KEY", "With --agent, the port's M_Key (default: 0)"}, m_key_,
                number<std::uint64_t>("M_Key", 0, std::numeric_limits<std::uint64_t>::max()));
}

Result<> AgentOptions::check(bool has_peer, const HostOptions& host) const {
  if (!wanted_ && (may_set_ || m_key_ || !route_.empty()))
    return text::invalid_argument("--route, --set and --m-key need --agent");
  if (!wanted_) return {};
  if (has_peer) {
    return text::invalid_argument("--agent takes no PEER, since the port may have no address yet",
                                  "Give its --route, which ibnetdiscover -s shows");
  }
  if (!host.record.empty())
    return text::invalid_argument("--agent takes no --record", "Each failure is saved in --traces");
  if (host.wants_link() && !route_.empty())
    return text::invalid_argument("with --link the board is our neighbour, and has no --route");
  if (!host.wants_link() && host.backend != Backend::kAuto && host.backend != Backend::kUmad)
    return text::invalid_argument("--agent needs the transport umad or link, which carry SMPs");
  if (host.wants_link() && host.link.cable.empty())
    return text::invalid_argument("--agent needs --link unix:PATH to be on a link");
  return {};
}

Result<> AgentOptions::run(const HostOptions& host, Milliseconds timeout,
                           std::span<const check::Scenario> scenarios,
                           const std::function<void(const check::Report&)>& on_report) const {
  if (host.wants_link()) Output::note("waiting for a board to plug in");
  // A route starts with the port that it leaves by.
  const int number = host.port != 0 || route_.empty() ? host.port : route_.front();
  const auto port = host.wants_link()
                        ? port::await_board(host.link.cable, std::max(timeout, kWaitForBoard))
                        : port::open_umad_smp_port(host.ca, number);
  if (!port) return port.error();
  return check::run_agent(**port, {route_, m_key_.value_or(0), timeout, std::random_device{}()},
                          scenarios, on_report);
}

}  // namespace fpgacm::cli
