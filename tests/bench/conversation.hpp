// The messages of one connection's life, for the benchmarks that need traffic.
#pragma once

#include "bench/bench.hpp"
#include "mad/cm_codec.hpp"
#include "mad/ip_cm.hpp"
#include "mad/qp_rules.hpp"

namespace fpgacm::bench {

template <class Message>
mad::Datagram datagram_with(const Message& message, const Path& path, std::uint64_t tid) {
  mad::Datagram datagram{path};
  require(static_cast<bool>(mad::encode_cm(message, tid, datagram.mad)), "the values fit");
  return datagram;
}

/// No two numbers below 2^23 share an ID, a QPN or a PSN.
inline mad::Req numbered_req(std::uint32_t number, const Path& path) {
  mad::Req req{.local_comm_id = CommId{number + 1},
               .service_id = kDefaultService,
               .local_ca_guid = Guid{0x0002c90300000010},
               .local_qpn = Qpn{number % 0x80'0000 + 2}};
  req.starting_psn = Psn{number % 0x80'0000};
  req.remote_cm_response_timeout = req.local_cm_response_timeout = 20;
  req.max_cm_retries = 15;
  req.pkey = kDefaultPKey;
  req.path_mtu = Mtu::k1024;
  req.primary = {.local_gid = path.local_gid, .remote_gid = path.remote_gid, .hop_limit = 64};
  return req;
}

}  // namespace fpgacm::bench
