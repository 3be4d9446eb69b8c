#include "port/port_health.hpp"

#include <algorithm>
#include <array>
#include <charconv>
#include <chrono>
#include <fstream>
#include <string_view>
#include <utility>

#include "text/format.hpp"

namespace fpgacm::port {
namespace {

struct Trouble {
  std::string_view what;
  std::string_view fix;
};

constexpr Trouble kLinkDown{"times that the link went down",
                            "Check the cable, and that the other end stays powered"};
constexpr Trouble kBadIcrc{"packets with a bad ICRC",
                           "Test the sender's ICRC on the frames of 'fpgacm export icrc'"};
constexpr Trouble kDamaged{"damaged packets", "Check the sender's CRCs and lengths, and the cable"};
constexpr Trouble kWrongPkey{"packets of another partition", "Send with the P_Key of the REQ"};
constexpr Trouble kWrongVlan{"packets with a wrong VLAN tag", "Answer with the tag of the REQ"};
constexpr Trouble kNoAccess{"requests for memory that the peer may not reach",
                            "Check the R_Key, address and length that it sends"};
constexpr Trouble kInvalid{"invalid requests",
                           "Check the order of its opcodes, and its lengths against the MTU"};
constexpr Trouble kNoReceive{"packets that found no receive posted",
                             "Post more receives, or give a stream a larger ring and a free CPU"};
constexpr Trouble kOutOfSequence{
    "packets with a PSN out of sequence",
    "Check that the peer sends from the PSN that we gave it, and that the network loses none"};
constexpr Trouble kUnanswered{"packets of ours that were not acknowledged in time", ""};

struct KnownCounter {
  std::string_view file;
  const Trouble* trouble;
};

// A cause comes ahead of its effects: a packet with a bad ICRC puts the next out of sequence.
constexpr std::array kKnownCounters{
    KnownCounter{"counters/link_downed", &kLinkDown},                   // mlx4, mlx5
    KnownCounter{"hw_counters/link_downed", &kLinkDown},                // Soft-RoCE
    KnownCounter{"hw_counters/rx_icrc_encapsulated", &kBadIcrc},        // mlx5
    KnownCounter{"counters/port_rcv_errors", &kDamaged},                // mlx4, mlx5
    KnownCounter{"hw_counters/rx_roce_errors", &kDamaged},              // bnxt_re
    KnownCounter{"hw_counters/ip4InTruncatedPkts", &kDamaged},          // irdma
    KnownCounter{"hw_counters/ip6InTruncatedPkts", &kDamaged},          // irdma
    KnownCounter{"counters/port_rcv_constraint_errors", &kWrongPkey},   // mlx4, mlx5
    KnownCounter{"hw_counters/rxVlanErrors", &kWrongVlan},              // irdma
    KnownCounter{"hw_counters/resp_remote_access_errors", &kNoAccess},  // mlx5
    KnownCounter{"hw_counters/rq_num_rae", &kNoAccess},                 // mlx4
    KnownCounter{"hw_counters/res_rx_invalid_rkey", &kNoAccess},        // bnxt_re
    KnownCounter{"hw_counters/res_rx_range_err", &kNoAccess},           // bnxt_re
    KnownCounter{"hw_counters/resp_local_length_error", &kInvalid},     // mlx5
    KnownCounter{"hw_counters/rq_num_rire", &kInvalid},                 // mlx4
    KnownCounter{"hw_counters/res_opcode_err", &kInvalid},              // bnxt_re
    KnownCounter{"hw_counters/res_length_mismatch", &kInvalid},         // bnxt_re
    KnownCounter{"hw_counters/out_of_buffer", &kNoReceive},             // mlx5
    KnownCounter{"hw_counters/rq_num_rnr", &kNoReceive},                // mlx4
    KnownCounter{"hw_counters/rx_out_of_buffer", &kNoReceive},          // bnxt_re
    KnownCounter{"hw_counters/send_rnr_err", &kNoReceive},              // Soft-RoCE
    KnownCounter{"hw_counters/out_of_sequence", &kOutOfSequence},       // mlx5
    KnownCounter{"hw_counters/rq_num_oos", &kOutOfSequence},            // mlx4
    KnownCounter{"hw_counters/oos_drop_count", &kOutOfSequence},        // bnxt_re
    KnownCounter{"hw_counters/out_of_seq_request", &kOutOfSequence},    // Soft-RoCE
    KnownCounter{"hw_counters/local_ack_timeout_err", &kUnanswered},    // mlx5
    KnownCounter{"hw_counters/sq_num_to", &kUnanswered},                // mlx4
    KnownCounter{"hw_counters/to_retransmits", &kUnanswered},           // bnxt_re
    KnownCounter{"hw_counters/completer_retry_err", &kUnanswered},      // Soft-RoCE
};

/// The last word of the file: a state is given as "4: ACTIVE".
std::string value_in(const PortInfo& port, std::string_view file) {
  std::ifstream in{fmt::format("{}/{}/ports/{}/{}", port.sysfs, port.ca, port.number, file)};
  std::string word;
  while (in >> word) {
  }
  return word;
}

std::optional<std::uint64_t> count_in(const PortInfo& port, std::string_view file) {
  const std::string word = value_in(port, file);
  std::uint64_t count = 0;
  if (std::from_chars(word.data(), word.data() + word.size(), count).ec != std::errc{}) return {};
  return count;
}

/// The port's own trouble can explain only a peer that seems silent or wrong.
bool may_be_the_ports_doing(const Error& failure) {
  constexpr std::array kCodes{ErrorCode::kTimedOut, ErrorCode::kProtocol,
                              ErrorCode::kSystem,   ErrorCode::kIncomplete,
                              ErrorCode::kNoPath,   ErrorCode::kDisconnected};
  if (failure.rejection) return failure.rejection->reason == RejectReason::kTimeout;
  return std::ranges::find(kCodes, failure.code) != kCodes.end();
}

Error with_moved_counters(Error failure, const PortInfo& port, const PortReading& before,
                          const PortReading& after) {
  std::string moved;
  std::string_view fix;
  for (std::size_t i = 0; i < kKnownCounters.size(); ++i) {
    // One that has gone back was cleared or has wrapped, and tells nothing.
    if (!before.counters[i] || after.counters[i] <= before.counters[i]) continue;
    const auto& [file, trouble] = kKnownCounters[i];
    moved += fmt::format("{}{} ({}: {})", moved.empty() ? "" : ", ", trouble->what,
                         file.substr(file.find('/') + 1), *after.counters[i] - *before.counters[i]);
    if (fix.empty()) fix = trouble->fix;
  }
  if (moved.empty()) return failure;
  failure.cause += fmt::format("; meanwhile {} counted {}", port.name, moved);
  // The counters are the whole port's, so they may be another peer's doing.
  const text::Advice otherwise = text::Advice::of(failure);
  if (!fix.empty()) {
    (otherwise.empty() ? text::Advice{fix} : text::advice("{}. Or else: {}", fix, otherwise))
        .put_in(failure);
  }
  return failure;
}

}  // namespace

PortHealth::Baseline PortHealth::read(Duration oldest) {
  const PortInfo& port = transport_.port();
  const Time now = transport_.now();
  if (port.ca.empty() || (latest_ && now - latest_->time < oldest)) return latest_;
  PortReading reading{now, value_in(port, "state")};
  for (const KnownCounter& each : kKnownCounters)
    reading.counters.push_back(count_in(port, each.file));
  return latest_ = std::make_shared<const PortReading>(std::move(reading));
}

PortHealth::Baseline PortHealth::baseline() { return read(std::chrono::seconds{1}); }

Error PortHealth::diagnosed(Error failure, const Baseline& before) {
  if (!before || !may_be_the_ports_doing(failure)) return failure;
  const PortInfo& port = transport_.port();
  const Baseline after = read(std::chrono::milliseconds{10});  // Linux keeps them that long too.
  if (after->state.empty() || after->state.starts_with("ACTIVE"))
    return with_moved_counters(std::move(failure), port, *before, *after);
  failure.cause +=
      fmt::format("; our own port, {}, is in state {}", port.name, text::escape(after->state));
  text::Advice{after->state == "DOWN" ? "Check this host's cable, and the other end of it"
                                      : "Check that a subnet manager is running"}
      .put_in(failure);
  return failure;
}

}  // namespace fpgacm::port
