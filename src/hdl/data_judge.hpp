// Holds the data that a design sends on one connection to the rules that `explain` has.
#pragma once

#include <cstdint>

#include "hdl/compare.hpp"
#include "mad/cm_messages.hpp"
#include "tools/trace/flows/flow.hpp"

namespace fpgacm::hdl {

/// Packets are as their receivers see them.
class DataJudge {
 public:
  DataJudge(const mad::Req& req, const mad::Rep& rep);

  [[nodiscard]] bool is_for_peer(const mad::Packet& packet) const;
  Departure on_sent(const mad::Packet& packet, Time now);
  /// What the peer does wrong is no fault of the design.
  void on_received(const mad::Packet& packet, Time now);

 private:
  DataJudge(const mad::Req& req, const trace::Terms& terms);

  mad::ReqPath path_;
  Qpn peer_qpn_;
  trace::Flow flow_;
  trace::RemoteMemory buffer_;
  std::uint64_t packets_ = 0;
};

}  // namespace fpgacm::hdl
