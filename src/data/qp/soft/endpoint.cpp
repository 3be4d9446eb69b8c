#include "data/qp/soft/endpoint.hpp"

#include <algorithm>
#include <utility>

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
  signs_ = {};
  has_had_data_ = has_failed_ = false;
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
          {"qp.dropped.no_access", count.access_errors},
          {"qp.dropped.invalid", count.invalid_requests},
          {"qp.dropped.incomplete", count.abandoned},
          {"qp.dropped.not_running", count.dropped_not_running},
          {"qp.dropped.wrong_source", count.dropped_wrong_source},
          {"qp.dropped.wrong_service", count.dropped_wrong_service},
          {"qp.dropped.stale", count.dropped_stale}};
}

std::optional<judge::Finding> SoftEndpoint::why_stalled(std::size_t longest) const {
  return signs_.read(attributes(), engine(), longest);
}

void SoftEndpoint::handle(const mad::Packet& packet) {
  // Only the requester has timers, so a request need not wait for the clock to be read.
  const bool is_response = mad::is_response(mad::operation_of(packet.bth.opcode));
  if (is_response) advance_clock();
  if (take(packet)) {
    if (engine().has_begun() && !std::exchange(has_had_data_, true))
      adapter_->first_data_.insert(qpn());
    ++in_.packets;
    in_.bytes += packet.payload.size();
    if (!is_response) signs_.note(packet);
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
    static_cast<void>(adapter_->transport_.send(*packet));  // To the engine, a failure is a loss.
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
