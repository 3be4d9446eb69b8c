// What works on this host, and what to do about the rest. It prints nothing and changes nothing.
#pragma once

#include <string>
#include <vector>

#include <fpgacm/host.hpp>

#include "port/umad/port.hpp"
#include "text/advice.hpp"
#include "text/json.hpp"

namespace fpgacm::doctor {

struct Finding {
  std::string check;  ///< "port", "umad", "node_info", ...
  bool ok = true;
  std::string summary;     ///< Safe to print.
  text::Advice next_step;  ///< Of one that is not ok.
  text::Json facts;
};

inline Finding problem(std::string check, const Error& error) {
  return {std::move(check), false, error.cause, text::Advice::of(error)};
}

struct Examination {
  std::vector<Finding> findings;
  /// An error if the back end asked for cannot work, the peer is not heard from, or a self-test
  /// fails. Less is only advice.
  Result<> verdict;
};

/// Of the udp back end, once it has its socket: an adapter may still take the packets first.
Finding udp_finding(const LocalPort& socket, const std::optional<Gid>& bind,
                    const std::vector<port::PortState>& ports);
/// For a UDP socket that Linux has granted this many bytes.
Finding socket_buffer_finding(int granted);
/// For a process that may lock this many bytes, or any number.
Finding locked_memory_finding(std::optional<std::uint64_t> limit);

Examination examine_host(const HostOptions& options);
Examination examine_peer(const HostOptions& options, const Peer& peer, const PathOptions& path,
                         Milliseconds timeout);
/// Connects the port to itself with each type of queue pair. `timeout` bounds each wait.
Examination examine_loopback(const HostOptions& options, Milliseconds timeout);

}  // namespace fpgacm::doctor
