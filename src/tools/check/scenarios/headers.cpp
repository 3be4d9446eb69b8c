// The parts of the IP and UDP headers that Linux varies, and a simple test bench does not.
#include "tools/check/scenario.hpp"

namespace fpgacm::check {
namespace {

void connect_with(Prober& host, bool port::Variety::*part, const char* if_unable) {
  if (host.target().path.remote_lid != Lid{})
    Prober::not_applicable("InfiniBand has no IP or UDP header");
  if (!host.writes_whole_packets())
    Prober::not_applicable("the adapter writes that header, in every scenario");
  port::Variety wanted;
  wanted.*part = true;
  if (!(host.vary(wanted).*part)) Prober::not_applicable(if_unable);
  host.disconnect(host.establish());
}

const auto kHeaders = std::to_array<Scenario>({
    {"udp-source-port",
     "Linux sends from any UDP port. Its ICRC covers that, and answers still go to 4791.",
     [](Prober& host) {
       connect_with(host, &port::Variety::source_port,
                    "not checked: this port cannot choose its source port");
     }},

    {"ip-identification",
     "Linux gives each packet another IPv4 identification, and its ICRC covers that.",
     [](Prober& host) {
       if (host.target().path.remote_lid == Lid{} && !host.target().path.remote_gid.is_ipv4())
         Prober::not_applicable("IPv6 has none");
       connect_with(
           host, &port::Variety::ip_identification,
           "not checked: to choose it takes a raw socket, so run as root or with CAP_NET_RAW");
     }},
});

}  // namespace

std::span<const Scenario> header_scenarios() { return kHeaders; }

}  // namespace fpgacm::check
