#include "qp/soft/endpoint.hpp"

#include <algorithm>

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
}

void SoftEndpoint::stop() {
  engine().stop();
  // An ACK that is owed must leave ahead of the DREQ, or the peer's last work would be flushed.
  if (adapter_ != nullptr) transmit();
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

void SoftEndpoint::handle(const mad::Packet& packet) {
  advance_clock();
  if (engine().handle(packet) && !had_data_) {
    had_data_ = true;
    adapter_->first_data_.insert(qpn());
  }
  reschedule();
}

void SoftEndpoint::transmit() {
  advance_clock();
  for (std::size_t sent = 0; sent < kPacketsPerTurn; ++sent) {
    const std::optional<mad::Packet> packet = engine().poll_transmit();
    if (!packet) break;
    if (!adapter_->transport_.send(*packet)) ++adapter_->counters_.send_failures;
  }
  adapter_->schedule_.erase({due_, qpn()});  // If it has more, it goes to the back.
  due_ = kNever;
  reschedule();
}

void SoftEndpoint::advance_clock() { engine().tick(clock_.advance(adapter_->transport_.now())); }

void SoftEndpoint::reschedule() {
  const ref::Ticks ticks = engine().ticks_until_due();
  Time due = clock_.deadline_in(ticks);
  if (ticks == 0) due = std::min(due, due_);  // It keeps its place in the line.
  if (due == due_) return;
  adapter_->schedule_.erase({due_, qpn()});
  due_ = due;
  if (due != kNever) adapter_->schedule_.emplace(due, qpn());
}

}  // namespace fpgacm::data
