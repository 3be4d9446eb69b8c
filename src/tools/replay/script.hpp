// A trace as a replay needs it: its CM messages, each with its connection and its sender.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <vector>

#include <fpgacm/qp_attributes.hpp>

#include "mad/cm_codec.hpp"
#include "mad/roles.hpp"
#include "tools/trace/read/reader.hpp"

namespace fpgacm::replay {

/// The most CM messages and PathRecords in a trace. Other traffic is not kept, so has no limit.
inline constexpr std::size_t kMaxMessages = 10'000;

using Type = mad::CmAttribute;

inline Type type_of(const mad::Mad& mad) { return mad::cm_attribute(mad); }
constexpr bool opens(Type type) { return type == Type::kReq || type == Type::kSidrReq; }

/// A message's communication IDs. One that it does not have is zero.
struct Ids {
  CommId sender;
  CommId receiver;
};
Ids ids_of(const mad::Mad& mad);

struct Step {
  [[nodiscard]] const mad::Mad& mad() const { return datagram.mad; }
  [[nodiscard]] Type type() const { return type_of(datagram.mad); }

  std::uint64_t frame = 0;
  Time time{};
  std::optional<mad::Link> link;  ///< Empty for a MAD with no addresses.
  mad::Datagram datagram;         ///< As its receiver sees it.
  Qpn destination_qp = mad::kManagementQp;
  std::size_t connection = 0;
  Role sender = Role::kActive;
  bool is_data = false;  ///< No MAD, but data that overtook the RTU.
  bool has_bad_icrc = false;
  bool names_id = false;                ///< The first to show its sender's communication ID.
  bool names_guid = false;              ///< Its node's first REP.
  std::optional<std::size_t> original;  ///< The step that it is a retransmission of.
  std::optional<std::size_t> reply;     ///< The other side's next step, other than an MRA.
};

/// Or a SIDR lookup.
struct Connection {
  std::size_t request = 0;  ///< Its first step.
  ByRole<CommId> id;
  ByRole<std::size_t> node;                ///< A trace can have many hosts on each side.
  std::optional<mad::Datagram> sa_answer;  ///< The PathRecord that the REQ was made from.
};

struct Script {
  [[nodiscard]] const Step& request_of(const Step& step) const {
    return steps[connections[step.connection].request];
  }

  std::vector<Step> steps;
  std::vector<Connection> connections;
  std::size_t skipped = 0;
  bool timed = true;
};

/// Fails unless the trace is whole, within the limit, and opens a connection or a lookup.
Result<Script> load(trace::Reader& reader);

}  // namespace fpgacm::replay
