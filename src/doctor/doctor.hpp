// What works on this host, and what to do about the rest. It prints nothing and changes nothing.
#pragma once

#include <string>
#include <vector>

#include <fpgacm/host.hpp>

#include "text/json.hpp"
#include "transport/umad/port.hpp"

namespace fpgacm::doctor {

struct Finding {
  std::string check;  ///< "port", "umad", "node_info", ...
  bool ok = true;
  std::string summary;    ///< Safe to print.
  std::string next_step;  ///< Of one that is not ok.
  text::Json facts;
};

inline Finding problem(std::string check, const Error& error) {
  return {std::move(check), false, error.cause, error.next_step};
}

struct Examination {
  std::vector<Finding> findings;
  /// An error if the back end asked for cannot work, or the peer has no path. Less is only advice.
  Result<> verdict;
};

/// Of the udp back end, once it has its socket: an adapter may still take the packets first.
Finding udp_finding(const LocalPort& socket, const std::optional<Gid>& bind,
                    const std::vector<transport::PortState>& ports);

Examination examine_host(const HostOptions& options);
Examination examine_peer(const HostOptions& options, const Peer& peer, const PathOptions& path,
                         Milliseconds timeout);

}  // namespace fpgacm::doctor
