#include "qp/soft/endpoint.hpp"

#include <algorithm>

#include "rules/byte_order.hpp"
#include "rules/mtu.hpp"
#include "text/format.hpp"

namespace fpgacm::data {
namespace {

constexpr std::size_t kPacketsPerTurn = 64;

}  // namespace

SoftEndpoint::SoftEndpoint(SoftAdapter& adapter, Qpn qpn, QpType type, Depths depths)
    : EngineEndpoint(qpn, type, depths, adapter.random_.next()),
      adapter_(&adapter),
      clock_(kEngineTick, adapter.transport_.now()) {
  adapter.endpoints_.emplace(qpn.value, this);
}

SoftEndpoint::~SoftEndpoint() {
  if (adapter_ == nullptr) return;
  stop();
  adapter_->endpoints_.erase(qpn().value);
  adapter_->first_data_.erase(qpn());
  adapter_->failed_.erase(qpn());
}

void SoftEndpoint::stop() {
  engine().stop();
  // An ACK that is owed must leave ahead of the DREQ, or the peer's last work would be flushed.
  if (adapter_ != nullptr) transmit();
}

Result<> SoftEndpoint::reset() {
  if (auto renewed = EngineEndpoint::reset(); !renewed) return renewed;
  in_ = out_ = {};
  first_request_.reset();
  largest_in_ = 0;
  has_failed_ = false;
  if (adapter_ == nullptr) return {};
  adapter_->first_data_.erase(qpn());
  adapter_->failed_.erase(qpn());
  reschedule();
  return {};
}

void SoftEndpoint::detach() {
  stop();
  adapter_ = nullptr;
}

Result<> SoftEndpoint::post(const Work& work) {
  Result<> posted = EngineEndpoint::post(work);
  if (posted && adapter_ != nullptr) reschedule();
  return posted;
}

void SoftEndpoint::probe() {
  if (post_probe() && adapter_ != nullptr) reschedule();
}

Counts SoftEndpoint::counts() const {
  const ref::DataCounters& count = engine().counters();
  return {{"qp.bytes_in", in_.bytes},
          {"qp.bytes_out", out_.bytes},
          {"qp.packets_in", in_.packets},
          {"qp.packets_out", out_.packets},
          {"qp.resends", count.retransmitted},
          {"qp.timeouts", count.timeouts},
          {"qp.naks_in", count.sequence_naks},
          {"qp.rnr_naks_in", count.rnr_naks},
          {"qp.out_of_sequence", count.out_of_sequence},
          {"qp.duplicates", count.duplicates},
          {"qp.no_receive", count.no_receive},
          {"qp.dropped.not_running", count.dropped_not_running},
          {"qp.dropped.wrong_source", count.dropped_wrong_source},
          {"qp.dropped.wrong_service", count.dropped_wrong_service},
          {"qp.dropped.stale", count.dropped_stale}};
}

std::optional<rules::Finding> SoftEndpoint::why_stalled(std::size_t longest) const {
  constexpr std::uint32_t kLargestWindow = 4096;
  const ref::DataCounters& count = engine().counters();
  const std::uint64_t dropped = std::uint64_t{count.out_of_sequence} + count.duplicates;
  const Psn right = attributes().rq_psn;
  if (first_request_ && type() == QpType::kRc &&
      ((first_request_->value - right.value) & Psn::kMax) > kLargestWindow) {
    return rules::Finding{
        "wrong_first_psn",
        0,
        "bth.psn",
        fmt::format("the first data has PSN {}, but the handshake asked for {}{}", *first_request_,
                    right,
                    rules::is_byte_swap(*first_request_, right) ? ": it is byte-swapped" : ""),
        "Send from the Starting PSN in the peer's REQ or REP, most significant byte first",
        rules::Severity::kFault,
        dropped};
  }
  const std::size_t mtu = mtu_bytes(attributes().path.mtu);
  const std::size_t largest = std::min(mtu, longest);
  // With no data at all, the small packets were the answers to our probes.
  const bool small_pass = count.out_of_sequence > 0 || (!first_request_ && in_.packets > 0);
  const bool was_misaddressed = count.dropped_wrong_source + count.dropped_wrong_service > 0;
  if (small_pass && !was_misaddressed && largest_in_ <= largest / 2 &&
      largest > rules::kUsualPathMtu) {
    rules::Finding hole =
        rules::mtu_black_hole(0, std::max(largest_in_, mad::kMadSize), largest, mtu);
    if (!first_request_) hole.cause = "if the peer sent any data, then " + hole.cause;
    hole.count = count.out_of_sequence;
    return hole;
  }
  if (!was_misaddressed) return std::nullopt;
  return rules::Finding{"wrong_opcode",
                        0,
                        "bth.opcode",
                        "its QP type, address or partition is not the connection's",
                        "The top three bits of the opcode are 000 for RC and 001 for UC; send from "
                        "the address that was connected",
                        rules::Severity::kFault,
                        std::uint64_t{count.dropped_wrong_source} + count.dropped_wrong_service};
}

void SoftEndpoint::handle(const mad::Packet& packet) {
  advance_clock();
  if (engine().handle(packet)) {
    if (in_.packets++ == 0) adapter_->first_data_.insert(qpn());
    in_.bytes += packet.payload.size();
    largest_in_ = std::max(largest_in_, packet.payload.size());
    if (!first_request_ && !mad::is_response(mad::operation_of(packet.bth.opcode)))
      first_request_ = packet.bth.psn;
  }
  reschedule();
}

void SoftEndpoint::transmit() {
  advance_clock();
  for (std::size_t sent = 0; sent < kPacketsPerTurn; ++sent) {
    const std::optional<mad::Packet> packet = engine().poll_transmit();
    if (!packet) break;
    ++out_.packets;
    out_.bytes += packet->payload.size();
    if (!adapter_->transport_.send(*packet)) ++adapter_->counters_.send_failures;
  }
  adapter_->schedule_.erase({due_, qpn()});  // If it has more, it goes to the back.
  due_ = kNever;
  reschedule();
}

void SoftEndpoint::advance_clock() { engine().tick(clock_.advance(adapter_->transport_.now())); }

void SoftEndpoint::reschedule() {
  if (!engine().running() && !has_failed_ && fault()) {
    has_failed_ = true;
    adapter_->failed_.insert(qpn());
  }
  const ref::Ticks ticks = engine().ticks_until_due();
  Time due = clock_.deadline_in(ticks);
  if (ticks == 0) due = std::min(due, due_);  // It keeps its place in the line.
  if (due == due_) return;
  adapter_->schedule_.erase({due_, qpn()});
  due_ = due;
  if (due != kNever) adapter_->schedule_.emplace(due, qpn());
}

}  // namespace fpgacm::data
