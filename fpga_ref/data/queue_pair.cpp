#include "fpga_ref/data/queue_pair.hpp"

#include "mad/ecn.hpp"

namespace fpgacm::ref {

bool QueuePair::start(const QpAttributes& attributes, const DataConfig& config) {
  if (started_ || context_.stopped) return false;
  if (!is_valid(attributes.path.mtu) || config.tick_ns == 0 || config.window == 0) return false;
  context_.qp = attributes;
  context_.config = config;
  requester_.start();
  responder_.start();
  started_ = true;
  return true;
}

void QueuePair::stop() {
  context_.stopped = true;
  responder_.stop();
}

Posted QueuePair::post(const Work& work) {
  if (!started_ && !context_.stopped) return Posted::kNotStarted;
  if (context_.qp.type == QpType::kXrc && context_.qp.role == Role::kPassive) {
    return Posted::kXrcTarget;
  }
  if (work.local.size() > kMaxMessage) return Posted::kTooLong;
  if (work.op == Work::Op::kRead && (!context_.reliable() || context_.qp.max_rd_atomic == 0)) {
    return Posted::kNoReads;
  }
  return requester_.post(work) ? Posted::kYes : Posted::kFull;
}

bool QueuePair::handle(const mad::Packet& packet) {
  DataCounters& counters = context_.counters;
  if (!running()) {
    ++counters.dropped_not_running;
  } else if (!is_from_peer(context_.qp.path, packet.path)) {
    ++counters.dropped_wrong_source;
  } else if (mad::service_of(packet.bth.opcode) != context_.service()) {
    ++counters.dropped_wrong_service;
  } else {
    ++counters.packets_in;
    if (mad::is_response(mad::operation_of(packet.bth.opcode))) {
      requester_.handle(packet);
    } else {
      responder_.handle(packet);
    }
    return true;
  }
  return false;
}

std::optional<mad::Packet> QueuePair::poll_transmit() {
  std::optional<mad::Packet> packet = responder_.poll_transmit();
  if (!packet && running()) {
    packet = requester_.poll_transmit();
    has_sent_request_ |= packet.has_value();
  }
  if (packet) {
    ++context_.counters.packets_out;
    mad::clear_ecn(packet->path);
  }
  return packet;
}

std::optional<Completion> QueuePair::poll_completion() {
  std::optional<Completion> completion = requester_.poll_success();
  for (ReceiveQueue& queue : queues_) {
    if (!completion) completion = queue.poll_completion();
  }
  if (!completion) completion = requester_.poll_failure();
  if (completion || !context_.stopped) return completion;
  completion = requester_.poll_flushed();
  for (ReceiveQueue& queue : queues_) {
    if (!completion) completion = queue.poll_flushed();
  }
  return completion;
}

Ticks QueuePair::ticks_until_due() const {
  if (responder_.has_output()) return 0;
  return running() ? requester_.ticks_until_due() : kNeverDue;
}

}  // namespace fpgacm::ref
