#include "judge/smp_answers.hpp"

#include <algorithm>
#include <bit>

#include "text/format.hpp"

namespace fpgacm::judge {
namespace {

using mad::LinkState;
using mad::NodeInfo;
using mad::PortInfo;
using mad::SmpAttribute;

// In PortInfo's modifier, it says only that the manager knows of the extended speeds.
constexpr std::uint32_t kKnowsExtendedSpeeds = 1U << 31U;

// Each rule is one call: its code and field, what the answer has, and how to mend that.
struct SmpRules {
  void fault(std::string_view code, std::string_view field, std::string_view what, std::string fix,
             Severity severity = Severity::kFault) const {
    found.fault({code, answer.frame, field,
                 fmt::format("the answer to {} {}", request_name(request), what), std::move(fix),
                 severity});
  }
  void note(std::string_view code, std::string_view field, std::string_view what,
            std::string fix) const {
    fault(code, field, what, std::move(fix), Severity::kNote);
  }
  void echoes(std::string_view code, std::string_view field, std::uint64_t asked,
              std::uint64_t got) const {
    if (asked == got) return;
    fault(code, field,
          fmt::format("has {} {:#x} where the request had {:#x}, so the manager cannot use it",
                      field, got, asked),
          fmt::format("Copy all of the request's {} into the answer", field));
  }

  const Smp& request;
  const Smp& answer;
  Findings& found;
};

bool is_directed_throughout(const Smp& smp) {
  return smp.is_directed() && smp.ends().route_slid == mad::kPermissiveLid &&
         smp.ends().route_dlid == mad::kPermissiveLid;
}

void check_addresses(const SmpRules& rules) {
  const auto& [request, answer, found] = rules;
  if (answer.size != mad::kMadSize) {
    rules.fault("bad_mad_size", "payload", fmt::format("has {} bytes", answer.size),
                "Send all 256 bytes of an SMP");
  }
  if (answer.lane != mad::kSubnetLane) {
    rules.fault("smp_wrong_lane", "lrh.virtual_lane",
                fmt::format("is on lane {}, where QP 0 takes nothing", answer.lane),
                "Send every SMP on lane 15, which alone is open before the port is Active");
  }
  if (answer.destination_qp != mad::kSubnetQp) {
    rules.fault("smp_wrong_qp", "bth.destination_qp",
                fmt::format("goes to QP {}, where no manager receives it", answer.destination_qp),
                "Send every SMP from QP 0 to QP 0");
  }
  if (is_directed_throughout(request) && answer.dlid != mad::kPermissiveLid) {
    rules.fault("smp_wrong_lid", "lrh.dlid",
                fmt::format("goes to LID {}, so no switch follows its return path", answer.dlid),
                "Answer a directed SMP from and to LID 0xffff, even once the port has a LID");
  }
  if (request.is_directed()) return;
  const bool from_the_asked = answer.slid == request.dlid || request.dlid == mad::kPermissiveLid;
  if (answer.dlid != request.slid || !from_the_asked) {
    rules.fault("smp_wrong_lid", from_the_asked ? "lrh.dlid" : "lrh.slid",
                fmt::format("goes from LID {} to {}, but the request went from {} to {}",
                            answer.slid, answer.dlid, request.slid, request.dlid),
                "Answer from the request's DLID, to its SLID");
  }
}

void check_header(const SmpRules& rules) {
  const mad::Header asked = rules.request.header();
  const mad::Header got = rules.answer.header();
  rules.echoes("smp_wrong_tid", "tid", asked.tid, got.tid);
  rules.echoes("smp_wrong_header", "mgmt_class", static_cast<unsigned>(asked.mgmt_class),
               static_cast<unsigned>(got.mgmt_class));
  if (got.base_version != mad::kBaseVersion)
    rules.echoes("smp_wrong_header", "base_version", asked.base_version, got.base_version);
  if (got.class_version != mad::kSmpVersion)
    rules.echoes("smp_wrong_header", "class_version", asked.class_version, got.class_version);
  if (got.method != mad::Method::kGetResp) {
    rules.fault("smp_wrong_method", "method",
                fmt::format("has method {:#04x}, which the manager does not take for an answer",
                            static_cast<unsigned>(got.method)),
                "Answer both Get and Set with GetResp, 0x81");
  }
  rules.echoes("smp_wrong_attribute", "attribute_id", asked.attribute_id, got.attribute_id);
  if (((asked.attribute_modifier ^ got.attribute_modifier) & ~kKnowsExtendedSpeeds) != 0) {
    rules.echoes("smp_wrong_attribute", "attribute_modifier", asked.attribute_modifier,
                 got.attribute_modifier);
  }
}

bool same_hops(const SmpRules& rules, std::size_t path, unsigned hops) {
  const auto of = [&](const Smp& smp) {
    return Bytes{smp.mad}.subspan(path + 1, std::min<unsigned>(hops, mad::kMaxHops));
  };
  return std::ranges::equal(of(rules.request), of(rules.answer));
}

// On any one link, a request and its answer have the same hop pointer. The answer may also be seen
// on a link that is nearer to the port than the request's.
void check_return(const SmpRules& rules) {
  const auto& [request, answer, found] = rules;
  const unsigned hops = mad::hop_count(request.header());
  const unsigned asked_at = mad::hop_pointer(request.header());
  const unsigned pointer = mad::hop_pointer(answer.header());
  if (hops == 0 || hops > mad::kMaxHops || asked_at == 0 || asked_at > hops) return;
  if (pointer < asked_at || pointer > hops) {
    rules.fault("smp_hop_pointer", "hop_pointer",
                fmt::format("has hop pointer {} on a route of {}, so it is dropped on its way back",
                            pointer, counted(hops, "hop")),
                "Send the hop pointer back as it came: only switches move it");
  }
  if (!same_hops(rules, mad::kReturnPathOffset, asked_at - 1)) {
    rules.fault(
        "smp_return_path", "return_path",
        fmt::format("goes astray, since the return path was changed from {} to {}",
                    return_path_of(request), return_path_of(answer)),
        fmt::format("A node fills in only the entry at the hop pointer, here entry {}, with "
                    "its port's number. Copy the others: the switches go by them",
                    hops));
  } else if (answer.mad[mad::kReturnPathOffset + hops] == 0) {
    rules.note("smp_return_port", "return_path", "leaves its own entry of the return path 0",
               "Write the port's number into the entry at the hop pointer");
  }
}

void check_route(const SmpRules& rules) {
  const auto& [request, answer, found] = rules;
  if (!answer.is_returning()) {
    rules.fault("smp_direction_bit", "status",
                "lacks the direction bit, so it is taken for an SMP on its way out",
                "Set bit 15 of the status, 0x8000, in the answer to a directed SMP");
  }
  const unsigned hops = mad::hop_count(request.header());
  rules.echoes("smp_route_changed", "hop_count", hops, mad::hop_count(answer.header()));
  rules.echoes("smp_route_changed", "route_slid", request.ends().route_slid.value,
               answer.ends().route_slid.value);
  rules.echoes("smp_route_changed", "route_dlid", request.ends().route_dlid.value,
               answer.ends().route_dlid.value);
  if (!same_hops(rules, mad::kInitialPathOffset, hops)) {
    rules.fault(
        "smp_route_changed", "initial_path",
        fmt::format("has the initial path {} in place of {}, and OpenSM sends its next SMPs "
                    "along that",
                    initial_path_of(answer), initial_path_of(request)),
        "Copy the request's initial path into the answer");
  }
  if (is_directed_throughout(request)) check_return(rules);
}

std::string_view meaning_of(std::uint16_t status) {
  if ((status & mad::kStatusBusy) != 0) return "busy";
  switch (status) {
    case mad::kStatusBadVersion: return "a version that it does not speak";
    case mad::kStatusBadMethod: return "a method that it lacks";
    case mad::kStatusBadAttribute: return "an attribute that it lacks";
    case mad::kStatusBadValue: return "an illegal value or modifier";
    default: return "no status that an SMP can have";
  }
}

void check_refusal(const SmpRules& rules) {
  const auto& [request, answer, found] = rules;
  std::string what = fmt::format("has status {:#06x}, {}; the modifier was {:#x}", answer.status(),
                                 meaning_of(answer.status()), request.header().attribute_modifier);
  const bool sets_port = request.is_set() && request.attribute() == SmpAttribute::kPortInfo;
  if (sets_port) {
    const auto wanted = mad::decode_at<PortInfo>(request.data());
    what += fmt::format(", the LID {} and the state {}", wanted.lid, name_of(wanted.state));
  }
  rules.fault("smp_refused", "status", what,
              sets_port
                  ? "Take the Set. A 0 in the state, the physical state or the enabled "
                    "widths and speeds means no change, and read-only fields are ignored"
                  : "Answer with status 0: a manager needs NodeInfo, PortInfo and the P_Key "
                    "table. PortInfo's modifier is 0 or the port's number, and its top bit is "
                    "to be ignored");
}

void check_node_info(const SmpRules& rules) {
  const auto node = mad::decode_at<NodeInfo>(rules.answer.data());
  for (const auto& [field, guid] :
       {std::pair{"node_guid", node.node_guid}, {"port_guid", node.port_guid}}) {
    if (guid != Guid{}) continue;
    rules.fault("bad_node_info", field,
                fmt::format("has a {} of 0, so OpenSM ignores the node", field),
                "Give the node and its port a GUID that no other has; the two may be equal");
  }
  if (node.node_type < mad::NodeType::kAdapter || node.node_type > mad::NodeType::kRouter) {
    rules.fault("bad_node_info", "node_type",
                fmt::format("has node type {}, which OpenSM does not know",
                            static_cast<unsigned>(node.node_type)),
                "A board is a channel adapter, type 1");
  }
  if (node.port_number > node.num_ports ||
      (node.port_number == 0 && node.node_type != mad::NodeType::kSwitch)) {
    rules.fault("bad_node_info", "port_number",
                fmt::format("names port {} of a node with {}", node.port_number,
                            counted(node.num_ports, "port")),
                "Ports count from 1: with one port, give num_ports 1 and port_number 1");
  }
  if (node.partition_capacity == 0) {
    rules.note("bad_node_info", "partition_capacity", "leaves no room for a P_Key",
               "Give the size of the P_Key table, which is at least 1");
  }
}

void check_port_info(const SmpRules& rules, const PortInfo& port) {
  if (port.state < LinkState::kInit || port.state > LinkState::kActive) {
    rules.fault("bad_port_info", "state",
                fmt::format("gives the state as {} over a link that is up, so the manager does not "
                            "arm the port",
                            port.state == LinkState::kNoChange ? "0" : name_of(port.state)),
                "Once the link has trained, report Init: 2, in the low four bits of byte 32");
  }
  const auto odd = [&](std::string_view field, unsigned value, std::string fix) {
    rules.note("bad_port_info", field,
               fmt::format("has {} {}, which is no code for that field", field, value),
               std::move(fix));
  };
  if (!is_valid(port.mtu_supported)) {
    odd("mtu_supported", static_cast<unsigned>(port.mtu_supported),
        "Give 1 to 5, for 256 to 4096 bytes. OpenSM takes 0 for 256");
  }
  if (port.lanes_supported < 1 || port.lanes_supported > 5)
    odd("lanes_supported", port.lanes_supported, "Give 1 for lane 0 alone");
  if (!std::has_single_bit(port.width_active))
    odd("width_active", port.width_active, "Give 1 for 1X, or 2 for 4X: paths are rated by it");
}

void check_port_set(const SmpRules& rules, const PortInfo& port) {
  const auto wanted = mad::decode_at<PortInfo>(rules.request.data());
  const auto shows = [&](std::string_view field, std::uint64_t set, std::uint64_t got) {
    if (set == got || wanted.lid == Lid{}) return;
    const auto number = [&](std::uint64_t value) {
      return field == "gid_prefix" ? text::hex_number(value, 16) : std::to_string(value);
    };
    rules.fault("smp_set_ignored", field,
                fmt::format("has {} {} where {} was set, and the manager goes by the answer", field,
                            number(got), number(set)),
                "Apply a Set first, and answer with the attribute as it then is");
  };
  shows("lid", wanted.lid.value, port.lid.value);
  shows("sm_lid", wanted.sm_lid.value, port.sm_lid.value);
  shows("gid_prefix", wanted.gid_prefix, port.gid_prefix);
  const bool goes_up = wanted.state == LinkState::kArmed || wanted.state == LinkState::kActive;
  if (goes_up && port.state < wanted.state) {
    rules.fault("port_state_stuck", "state",
                fmt::format("has status 0, but the state is still {} where {} was set",
                            name_of(port.state), name_of(wanted.state)),
                "Go from Init to Armed to Active as each Set asks, and answer with the new state");
  }
}

bool is_switch(const std::optional<NodeInfo>& node) {
  return node && node->node_type == mad::NodeType::kSwitch;
}

// With no NodeInfo we cannot tell which ports there are, but the first.
bool names_own_port(const Smp& request, const std::optional<NodeInfo>& node) {
  const std::uint32_t port = request.header().attribute_modifier & ~kKnowsExtendedSpeeds;
  return port == 0 || port == (node ? node->port_number : 1U);
}

}  // namespace

void check_smp_envelope(const Smp& request, const Smp& answer, Findings& found) {
  const SmpRules rules{request, answer, found};
  check_addresses(rules);
  check_header(rules);
  if (request.is_directed() && answer.is_directed()) check_route(rules);
}

bool is_essential(const Smp& request, const std::optional<NodeInfo>& node) {
  const mad::Header header = request.header();
  if (header.base_version != mad::kBaseVersion || header.class_version != mad::kSmpVersion)
    return false;
  switch (request.attribute()) {
    case SmpAttribute::kNodeInfo: return !request.is_set() && header.attribute_modifier == 0;
    case SmpAttribute::kPortInfo:  // Only training leads to Init, so no Set may ask for it.
      return !is_switch(node) && names_own_port(request, node) &&
             !(request.is_set() &&
               mad::decode_at<PortInfo>(request.data()).state == LinkState::kInit);
    case SmpAttribute::kPKeyTable:
      return !is_switch(node) && header.attribute_modifier * std::uint64_t{mad::kPKeysPerBlock} <
                                     (node ? node->partition_capacity : 1U);
    default: return false;
  }
}

std::optional<PortInfo> own_port_info(const Smp& request, const Smp& answer,
                                      const std::optional<NodeInfo>& node) {
  if (request.attribute() != SmpAttribute::kPortInfo || answer.attribute() != request.attribute() ||
      answer.status() != 0 || is_switch(node))
    return std::nullopt;
  const auto port = mad::decode_at<PortInfo>(answer.data());
  const std::uint32_t asked = request.header().attribute_modifier & ~kKnowsExtendedSpeeds;
  if (node ? names_own_port(request, node) : asked == port.port_number) return port;
  return std::nullopt;
}

void check_smp_content(const Smp& request, const Smp& answer, const std::optional<NodeInfo>& node,
                       Findings& found) {
  const SmpRules rules{request, answer, found};
  if (answer.attribute() != request.attribute()) return;
  if (answer.status() != 0) {
    if (is_essential(request, node)) check_refusal(rules);
    return;
  }
  if (request.attribute() == SmpAttribute::kNodeInfo) check_node_info(rules);
  const auto port = own_port_info(request, answer, node);
  if (!port) return;
  if (node && port->port_number > std::max(node->num_ports, node->port_number)) {
    rules.fault("bad_port_info", "port_number",
                fmt::format("names port {} of a node with {}, so OpenSM ignores it",
                            port->port_number, counted(node->num_ports, "port")),
                "Give the number of the port by which the SMP came, in byte 28");
  }
  check_port_info(rules, *port);
  if (request.is_set()) check_port_set(rules, *port);
}

void check_smp_lag(const Smp& request, const Smp& answer, Duration lag, std::uint64_t sends,
                   Findings& found) {
  if (lag <= kSmpWait) return;
  const bool given_up = sends >= kSmpTries && lag > kSmpTries * kSmpWait;
  SmpRules{request, answer, found}.fault(
      "smp_late", "time",
      fmt::format("comes after {}. By default OpenSM waits 200 ms, and gives up after four tries",
                  text::duration(lag)),
      "Answer within 200 ms; for a simulation, lengthen OpenSM's transaction_timeout",
      given_up ? Severity::kFault : Severity::kNote);
}

Finding smp_unanswered(const Smp& request, std::uint64_t sends, std::uint64_t m_key) {
  const std::string cause =
      fmt::format("{} was sent {} {}, and no answer came", request_name(request), times(sends),
                  request.is_directed() ? "along the route " + initial_path_of(request)
                                        : fmt::format("to LID {}", request.dlid));
  if (m_key != 0 && m_key != request.ends().m_key) {
    return {"smp_unanswered", request.frame, "m_key", cause + ": its M_Key is not the port's",
            "Give the manager the port's M_Key, or start the port with an M_Key of 0"};
  }
  if (!request.is_directed()) {
    return {
        "smp_lid_unanswered", request.frame, "lrh.dlid", cause,
        "Take SMPs of class 0x01 at the LID that the manager has set, as well as directed ones"};
  }
  return {"smp_unanswered", request.frame, "tid", cause,
          "Answer every Get and Set on lane 15 and QP 0, at LID 0xffff, in any state and whatever "
          "its P_Key and Q_Key. An answer may also be lost on its way back, for its CRCs, TID, "
          "direction bit, hop pointer or return path: that shows on the port's own link"};
}

}  // namespace fpgacm::judge
