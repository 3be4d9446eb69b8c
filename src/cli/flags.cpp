#include "cli/flags.hpp"

#include <array>

#include "text/respell.hpp"

namespace fpgacm::cli {
namespace {

// The first that matches is taken, so a phrase stands before the name that it starts with.
constexpr auto kSpellings = std::to_array<text::Spelling>({
    {"HostOptions::ca =", "-C"},
    {"and HostOptions::port =", "-P"},
    {"HostOptions::ca", "--ca"},
    {"HostOptions::port", "--port"},
    {"HostOptions::bind", "--bind"},
    {"HostOptions::record", "--record"},
    {"HostOptions::max_connections", "--slots"},
    {"LinkOptions::cable", "--link"},
    {"LinkOptions::guid", "--guid"},
    {"LinkOptions::vlan", "--vlan"},
    {"ExchangeOptions::port", "--exchange-port"},
    {"PathOptions::dlid", "--dlid"},
    {"PathOptions::pkey", "--pkey"},
    {"PathOptions::mtu", "--mtu"},
    {"PathOptions::sl", "--sl"},
    {"PathOptions::ipoib_port", "--ipoib-port"},
    {"QpOptions::handshake_only", "--no-qp"},
    {"ConnectOptions::qp_type", "--qp-type"},
    {"ConnectOptions::timeout", "--timeout"},
    {"LookupOptions::timeout", "--timeout"},
    {"`timeout`", "--timeout"},
    {"`service`", "--service-id"},
    {"an ip_service in PortSpace::kTcp", "--service-id tcp:PORT"},
    {"an ip_service in PortSpace::kUdp", "--service-id udp:PORT"},
    {"an ip_service in PortSpace::kIb", "--service-id ib:PORT"},
    {"or kIb", "or ib:PORT"},
    {"Backend::kUmad", "--transport umad"},
    {"Backend::kKernel", "--transport kernel"},
    {"Backend::kUdp", "--transport udp"},
    {"kUdp", "udp"},
    {"kLink", "link"},
    {"they need word order", "give --word-order"},
    {"and word order", "--word-order"},
    {"state the word order", "give --word-order"},
    {"it needs format", "give --format"},
    {"they need format", "give --format"},
    {"the lines need format", "give --format"},
});

}  // namespace

std::string with_flags(std::string_view words) { return text::respell(words, kSpellings); }

Error with_flags(Error error) {
  error.cause = with_flags(error.cause);
  error.next_step = with_flags(error.next_step);
  return error;
}

}  // namespace fpgacm::cli
