// The reference InfiniBand port, with one mistake in its subnet management agent.
#pragma once

#include <sys/socket.h>

#include <algorithm>
#include <memory>
#include <optional>
#include <ostream>
#include <string>
#include <thread>
#include <vector>

#include "fpga_ref/link/infiniband/port.hpp"
#include "judge/smp.hpp"
#include "os/descriptor.hpp"
#include "support/smps.hpp"

namespace fpgacm::test {

struct AgentFault {
  using Edit = void (*)(judge::Smp&);

  std::string name;
  std::string code;  ///< Of the finding that names it.
  std::string field;
  Edit answer = [](judge::Smp&) {};  ///< A size of 0 is silence.
  Edit request = [](judge::Smp&) {};

  friend void PrintTo(const AgentFault& fault, std::ostream* out) { *out << fault.name; }
};

template <class Format, class Change>
void edit_attribute(judge::Smp& smp, mad::SmpAttribute attribute, Change change) {
  if (smp.attribute() != attribute) return;
  auto decoded = mad::decode_at<Format>(smp.data());
  change(decoded);
  if (!mad::encode_at(decoded, smp.mad, mad::kSmpDataOffset)) std::abort();
}

template <class Change>
void edit_node(judge::Smp& smp, Change change) {
  edit_attribute<mad::NodeInfo>(smp, mad::SmpAttribute::kNodeInfo, change);
}

template <class Change>
void edit_port(judge::Smp& smp, Change change) {
  edit_attribute<mad::PortInfo>(smp, mad::SmpAttribute::kPortInfo, change);
}

inline const std::vector<AgentFault>& agent_faults() {
  using judge::Smp;
  using mad::SmpAttribute;
  static const std::vector<AgentFault> faults{
      {"silent", "smp_unanswered", "tid", [](Smp& s) { s.size = 0; }},
      {"short", "bad_mad_size", "payload", [](Smp& s) { s.size = 252; }},
      {"lane_0", "smp_wrong_lane", "lrh.virtual_lane", [](Smp& s) { s.lane = 0; }},
      {"qp_1", "smp_wrong_qp", "bth.destination_qp", [](Smp& s) { s.destination_qp = Qpn{1}; }},
      {"dlid_0", "smp_wrong_lid", "lrh.dlid", [](Smp& s) { s.dlid = Lid{}; }},
      {"half_tid", "smp_wrong_tid", "tid", [](Smp& s) { std::fill_n(&s.mad[8], 4, 0); }},
      {"class_version", "smp_wrong_header", "class_version", [](Smp& s) { s.mad[2] = 2; }},
      {"method_kept", "smp_wrong_method", "method", [](Smp& s) { s.mad[3] = 1; }},
      {"attribute_0", "smp_wrong_attribute", "attribute_id", [](Smp& s) { s.mad[17] = 0; }},
      {"modifier_0", "smp_wrong_attribute", "attribute_modifier", [](Smp& s) { s.mad[23] = 0; }},
      {"no_direction", "smp_direction_bit", "status", [](Smp& s) { s.mad[4] = 0; }},
      {"pointer_up", "smp_hop_pointer", "hop_pointer", [](Smp& s) { ++s.mad[6]; }},
      {"pointer_down", "smp_hop_pointer", "hop_pointer", [](Smp& s) { --s.mad[6]; }},
      {"count_0", "smp_route_changed", "hop_count", [](Smp& s) { s.mad[7] = 0; }},
      {"route_slid_0", "smp_route_changed", "route_slid",
       [](Smp& s) { s.mad[32] = s.mad[33] = 0; }},
      {"initial_path_0", "smp_route_changed", "initial_path",
       [](Smp& s) { std::fill_n(&s.mad[mad::kInitialPathOffset], 64, 0); }},
      {"return_path_0", "smp_return_path", "return_path",
       [](Smp& s) { std::fill_n(&s.mad[mad::kReturnPathOffset], s.mad[7], 0); }},
      {"node_info_refused", "smp_refused", "status",
       [](Smp& s) { s.mad[5] = s.attribute() == SmpAttribute::kNodeInfo ? 0x0c : s.mad[5]; }},
      {"no_port_info", "smp_unanswered", "tid",
       [](Smp& s) { s.size = s.attribute() == SmpAttribute::kPortInfo ? 0 : s.size; }},
      {"port_guid_0", "bad_node_info", "port_guid",
       [](Smp& s) { edit_node(s, [](auto& node) { node.port_guid = {}; }); }},
      {"node_type_0", "bad_node_info", "node_type",
       [](Smp& s) { edit_node(s, [](auto& node) { node.node_type = {}; }); }},
      {"no_ports", "bad_node_info", "port_number",
       [](Smp& s) { edit_node(s, [](auto& node) { node.num_ports = 0; }); }},
      {"port_2", "bad_port_info", "port_number",
       [](Smp& s) { edit_port(s, [](auto& port) { port.port_number = 2; }); }},
      {"says_down", "bad_port_info", "state",
       [](Smp& s) { edit_port(s, [](auto& port) { port.state = mad::LinkState::kDown; }); }},
      {.name = "lid_ignored",
       .code = "smp_set_ignored",
       .field = "lid",
       .request = [](Smp& s) { edit_port(s, [](auto& port) { port.lid = {}; }); }},
      {.name = "state_ignored",
       .code = "port_state_stuck",
       .field = "state",
       .request = [](Smp& s) { edit_port(s, [](auto& port) { port.state = {}; }); }},
      {.name = "set_refused",
       .code = "smp_refused",
       .field = "status",
       .request = [](Smp& s) { edit_port(s, [](auto& port) { port.neighbour_mtu = {}; }); }},
      {"deaf_at_lid", "smp_lid_unanswered", "lrh.dlid",
       [](Smp& s) { s.size = s.is_directed() ? s.size : 0; }},
      {"slid_0", "smp_wrong_lid", "lrh.slid",
       [](Smp& s) { s.slid = s.is_directed() ? s.slid : Lid{}; }},
  };
  return faults;
}

inline const AgentFault& agent_fault(const std::string& name) {
  return agent_faults().at(std::ranges::find(agent_faults(), name, &AgentFault::name) -
                           agent_faults().begin());
}

inline std::optional<judge::Smp> smp_in_frame(Bytes bytes) {
  const auto frame = mad::decode_frame(mad::Link::kInfiniBand, bytes);
  if (!frame || !judge::is_smp(frame->packet)) return std::nullopt;
  return judge::smp_of(frame->packet);
}

class FaultyAgent {
 public:
  explicit FaultyAgent(AgentFault fault = {}, Guid guid = Guid{0x0200'0000'0000'a001})
      : fault_(std::move(fault)),
        port_(std::make_shared<ref::InfiniBandPort>(ref::InfiniBandConfig{guid, guid, "board"})) {}

  std::optional<judge::Smp> serve(judge::Smp request) {
    sets_ += request.is_set() ? 1 : 0;
    fault_.request(request);
    port_->read(infiniband_frame(request.packet()));
    FrameBytes buffer(mad::kMaxFrameSize);
    auto answer = smp_in_frame(port_->poll_frame(buffer));
    if (answer) fault_.answer(*answer);
    return answer && answer->size > 0 ? answer : std::nullopt;
  }

  [[nodiscard]] const mad::PortInfo& info() const { return port_->settings().info; }
  [[nodiscard]] int sets() const { return sets_; }

 private:
  AgentFault fault_;
  std::shared_ptr<ref::InfiniBandPort> port_;  ///< Copies are views of one port.
  int sets_ = 0;
};

/// Serves a cable, on a thread of its own.
class PluggedAgent {
 public:
  PluggedAgent(os::Descriptor cable, const AgentFault& fault, Guid guid)
      : cable_(std::move(cable)), agent_(fault, guid), thread_([this] { serve(); }) {}
  PluggedAgent(const PluggedAgent&) = delete;
  PluggedAgent& operator=(const PluggedAgent&) = delete;
  ~PluggedAgent() { unplug(); }

  /// The agent may be looked at only then.
  const FaultyAgent& unplug() {
    shutdown(cable_.get(), SHUT_RDWR);
    if (thread_.joinable()) thread_.join();
    return agent_;
  }

 private:
  void serve() {
    FrameBytes buffer(mad::kMaxFrameSize);
    for (ssize_t size = 0; (size = recv(cable_.get(), buffer.data(), buffer.size(), 0)) > 0;) {
      const auto request = smp_in_frame(Bytes{buffer}.first(static_cast<std::size_t>(size)));
      const auto answer = request ? agent_.serve(*request) : std::nullopt;
      if (!answer) continue;
      const FrameBytes frame = infiniband_frame(answer->packet());
      send(cable_.get(), frame.data(), frame.size(), MSG_NOSIGNAL);
    }
  }

  os::Descriptor cable_;
  FaultyAgent agent_;
  std::thread thread_;
};

}  // namespace fpgacm::test
