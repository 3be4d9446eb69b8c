// The parts of the Ethernet, IP and UDP headers that hosts vary, and a simple test bench does not.
#include "text/format.hpp"
#include "tools/check/scenario.hpp"

namespace fpgacm::check {
namespace {

void need_own_headers(const Prober& host) {
  if (host.target().path.remote_lid != Lid{})
    Prober::not_applicable("InfiniBand has no Ethernet, IP or UDP header");
  if (!host.writes_whole_packets())
    Prober::not_applicable("the adapter writes that header, in every scenario");
}

void connect_with(Prober& host, bool port::Variety::*part, const char* if_unable) {
  need_own_headers(host);
  port::Variety wanted;
  wanted.*part = true;
  if (!(host.vary(wanted).*part)) Prober::not_applicable(if_unable);
  host.hang_up(host.establish());
}

void connect_with_priority(Prober& host) {
  constexpr std::uint8_t kPriority = 3;
  need_own_headers(host);
  if (!host.tag_with(kPriority))
    Prober::not_applicable("not checked: only --link tap:NAME can send a tag");
  Call& call = host.establish();
  host.write_nothing(call, call.rep->starting_psn);
  host.hang_up(call);
  for (const Logged& logged : host.log()) {
    const Path& path = logged.packet.path;
    if (path.local_gid != host.target().path.remote_gid) continue;
    host.require(path.sl == kPriority, fmt::format("a frame with priority {}", path.sl),
                 fmt::format("priority {}, as ours had", kPriority), Grade::kWarning);
  }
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

    {"priority-tag",
     "With DCB on, Intel and Broadcom adapters tag RoCE with VLAN 0. PFC protects only that "
     "priority.",
     connect_with_priority, Profile::kFull},
});

}  // namespace

std::span<const Scenario> header_scenarios() { return kHeaders; }

}  // namespace fpgacm::check
