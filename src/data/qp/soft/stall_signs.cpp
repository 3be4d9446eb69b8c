#include "data/qp/soft/stall_signs.hpp"

#include <algorithm>

#include "judge/byte_order.hpp"
#include "judge/mtu.hpp"
#include "text/format.hpp"

namespace fpgacm::data {
namespace {

// A first PSN less far ahead than this may only mean that the earlier packets were lost.
constexpr std::uint32_t kLargestWindow = 4096;

judge::Finding wrong_first_psn(Psn sent, Psn right, std::uint64_t dropped) {
  return {"wrong_first_psn",
          0,
          "bth.psn",
          fmt::format("the first data has PSN {}, but the handshake asked for {}{}", sent, right,
                      judge::is_byte_swap(sent, right) ? ": it is byte-swapped" : ""),
          "Send from the Starting PSN in the peer's REQ or REP, most significant byte first",
          judge::Severity::kFault,
          dropped};
}

judge::Finding misaddressed(std::uint64_t dropped) {
  return {"wrong_opcode",
          0,
          "bth.opcode",
          "its QP type, address or partition is not the connection's",
          "The top three bits of the opcode are 000 for RC and 001 for UC; send from the address "
          "that was connected",
          judge::Severity::kFault,
          dropped};
}

}  // namespace

void StallSigns::note(const mad::Packet& request) {
  if (!first_psn_) first_psn_ = request.bth.psn;
  largest_ = std::max(largest_, request.payload.size());
  if (has_seen_tail_) return;
  const auto segment = ref::segment_of(mad::operation_of(request.bth.opcode));
  has_seen_tail_ = segment && !segment->first;
}

std::optional<judge::Finding> StallSigns::read(const QpAttributes& qp, const ref::QueuePair& engine,
                                               std::size_t longest) const {
  const ref::DataCounters& count = engine.counters();
  if (first_psn_ && qp.type == QpType::kRc && !engine.has_taken_request() &&
      ((first_psn_->value - qp.rq_psn.value) & Psn::kMax) > kLargestWindow) {
    return wrong_first_psn(*first_psn_, qp.rq_psn,
                           std::uint64_t{count.out_of_sequence} + count.duplicates);
  }
  const auto strays = std::uint64_t{count.dropped_wrong_source} + count.dropped_wrong_service;
  if (strays > 0) return misaddressed(strays);
  return black_hole(mtu_bytes(qp.path.mtu), longest, count);
}

std::optional<judge::Finding> StallSigns::black_hole(std::size_t mtu, std::size_t longest,
                                                     const ref::DataCounters& count) const {
  if (first_psn_ && count.out_of_sequence == 0) return std::nullopt;
  // With no data at all, the handshake's were the small packets.
  const std::size_t passed = std::max(largest_, mad::kMadSize);
  const std::size_t lost = std::min(mtu, longest);
  if (!judge::could_be_black_hole(passed, lost)) return std::nullopt;
  judge::Finding hole = judge::mtu_black_hole(0, passed, lost, mtu);
  hole.count = has_seen_tail_ ? count.out_of_sequence : 0;
  if (!has_seen_tail_) hole.cause = "if the peer sent full packets, then " + hole.cause;
  return hole;
}

}  // namespace fpgacm::data
