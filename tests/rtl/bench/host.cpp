#include "rtl/bench/host.hpp"

#include <utility>

#include "mad/control.hpp"
#include "mad/syndrome.hpp"
#include "rtl/bench/network.hpp"

namespace fpgacm::board::bench {
namespace {

using mad::Operation;
using mad::Service;

constexpr std::uint64_t kRingAddress = 0x7f12'ffff'0000;  // So that offsets carry.
constexpr std::uint32_t kRKey = 0x0102'0304;
constexpr Qpn kControlQpn{0x12};
constexpr Ps kAckTimer = 10us, kReaderDelay = 10us, kCnpEvery = 50us, kProbeEvery = 70us;

std::uint32_t lead(std::uint32_t psn, std::uint32_t over) { return (psn - over) & Psn::kMax; }
bool is_before(std::uint32_t psn, std::uint32_t other) { return lead(psn, other) > Psn::kMax / 2; }

bool starts(Operation operation) {
  return operation == Operation::kWriteFirst || operation == Operation::kWriteOnlyImmediate ||
         operation == Operation::kSendOnly;
}

}  // namespace

Host::Host(Link& link, const Board& board, const Scenario& scenario, Outcome& outcome)
    : ledger(board, scenario.load),
      link_(link),
      vlan_(board.vlan),
      scenario_(scenario),
      outcome_(outcome),
      next_probe_(kProbeEvery) {}

void Host::send(mad::Packet packet) {
  packet.bth.destination_qp = rep_.local_qpn;
  link_.send_to_board(now_, frame_to_board(packet, vlan_));
}

template <class Message>
void Host::send_cm(const Message& message) {
  mad::Datagram datagram;
  require(static_cast<bool>(mad::encode_cm(message, 1, datagram.mad)), "the bench's own message");
  link_.send_to_board(now_, frame_to_board(mad::packet_of(datagram), vlan_));
}

void Host::connect(Ps now) {
  now_ = now;
  expected_ = Psn::kMax - 20;  // So that it wraps.
  req_ = {.local_comm_id = mad::Random{scenario_.seed}.comm_id(),
          .service_id = kDefaultService,
          .local_ca_guid = Guid{1},
          .local_qpn = Qpn{0x11},
          .starting_psn = Psn{expected_},
          .local_cm_response_timeout = 20,
          .retry_count = 7,
          .path_mtu = scenario_.mtu,
          .rnr_retry_count = 7};
  req_.primary.local_ack_timeout = 17;
  mad::set_qp_type(req_, scenario_.type);
  if (scenario_.arms) {
    mad::Req control = req_;
    control.local_comm_id.value ^= 1U;
    control.service_id = kControlService;
    control.local_qpn = kControlQpn;
    mad::set_qp_type(control, QpType::kRc);
    send_cm(control);
  }
  const mad::BufferRecord ring{.stream_version = mad::kStreamVersion,
                               .free_running = scenario_.runs_free,
                               .takes_flags = true,
                               .slot_shift = 14,
                               .address = kRingAddress,
                               .length = scenario_.ring_bytes,
                               .rkey = kRKey};
  require(static_cast<bool>(mad::encode_at(ring, req_.private_data, 0)), "the bench's own record");
  send_cm(req_);
}

void Host::step(Ps now, Ps elapsed) {
  now_ = now;
  elapsed_ = elapsed;
  while (const auto frame = link_.take_at_host(now)) take(*frame);
  if (now >= rtu_due_) confirm();
  if (now >= ack_due_) answer(mad::syndrome::kAck, expected_ - 1);
  if (now >= resend_due_) resend_credits();
  read();
  notify();
}

void Host::count(std::vector<std::uint64_t>& windows, std::size_t bytes) const {
  const auto index = static_cast<std::size_t>(elapsed_ / Outcome::kWindow);
  if (index >= windows.size()) windows.resize(index + 1);
  windows[index] += bytes;
}

void Host::take(const Buffer& frame) {
  const mad::Packet packet = packet_from_board(frame, vlan_);
  if (const auto datagram = mad::datagram_of(packet)) return take_cm(datagram->mad);
  if (scenario_.arms && packet.bth.destination_qp == kControlQpn) return;
  require(rtu_due_ == kNever, "a packet came before the RTU");
  require(packet.bth.destination_qp == req_.local_qpn, "a packet for another queue pair");
  if (mad::operation_of(packet.bth.opcode) == Operation::kAcknowledge) return take_ack(packet);
  count(outcome_.wire, frame.size() + kWireOverhead);
  if (scenario_.type == QpType::kRc) return take_reliable(packet);
  take_unreliable(packet);
}

void Host::take_cm(const mad::Mad& mad) {
  require(mad::cm_attribute(mad) == mad::Rep::kAttribute, "the board refused, or hung up");
  const auto rep = mad::decode_cm<mad::Rep>(mad);
  if (rep.remote_comm_id != req_.local_comm_id) {
    control_ = rep;
    return;
  }
  rep_ = rep;
  stream_ = mad::decode_at<mad::BufferRecord>(rep_.private_data);
  require(stream_.free_running == (scenario_.runs_free || scenario_.type == QpType::kUc),
          "the board chose another kind of stream");
  next_psn_ = rep_.starting_psn.value;
  rtu_due_ = now_ + scenario_.rtu_delay;
  if (scenario_.arms) arm();
}

void Host::arm() {
  static constexpr mad::Octets<4> kWord{1};
  const mad::Packet write{
      .bth = {.opcode = mad::opcode(Service::kRc, Operation::kWriteOnly),
              .destination_qp = control_.local_qpn,
              .psn = control_.starting_psn},
      .reth = {0, mad::decode_at<mad::BufferRecord>(control_.private_data).rkey, kWord.size()},
      .payload = kWord};
  link_.send_to_board(now_, frame_to_board(write, vlan_));
}

void Host::confirm() {
  rtu_due_ = kNever;
  send_cm(mad::Rtu{req_.local_comm_id, rep_.local_comm_id});
}

void Host::answer(std::uint8_t syndrome, std::uint32_t psn) {
  acks_owed_ = 0;
  ack_due_ = kNever;
  send({.bth = {.opcode = mad::opcode(Service::kRc, Operation::kAcknowledge),
                .psn = Psn{psn & Psn::kMax}},
        .aeth = {syndrome, messages_ & Psn::kMax}});
}

// As in an adapter, a gap draws one NAK, and no other until it is filled.
void Host::take_reliable(const mad::Packet& packet) {
  const std::uint32_t psn = packet.bth.psn.value;
  if (lead(psn, expected_) == 0) {
    has_asked_ = false;
    ++expected_;
    store(packet);
  } else if (!is_before(psn, expected_)) {
    if (!std::exchange(has_asked_, true)) answer(mad::syndrome::kSequence, expected_);
    return;
  }
  if (!packet.bth.acknowledge_request && !scenario_.acks_each_packet) return;
  if (acks_owed_++ == 0) ack_due_ = now_ + kAckTimer;
  if (acks_owed_ == scenario_.coalesces) answer(mad::syndrome::kAck, expected_ - 1);
}

void Host::take_unreliable(const mad::Packet& packet) {
  if (lead(packet.bth.psn.value, expected_) != 0) is_in_message_ = false;
  expected_ = packet.bth.psn.value + 1;
  if (is_in_message_ || starts(mad::operation_of(packet.bth.opcode))) store(packet);
}

void Host::store(const mad::Packet& packet) {
  const Operation operation = mad::operation_of(packet.bth.opcode);
  require(starts(operation) != is_in_message_, "an opcode is out of order");
  if (operation == Operation::kSendOnly) {
    require(packet.payload.size() == mad::ChunkHeader::kSize, "a SEND is no report");
    ++messages_;
    return take_report(mad::decode_at<mad::ChunkHeader>(packet.payload));
  }
  if (starts(operation)) {
    reth_ = packet.reth;
    chunk_.clear();
  }
  chunk_.insert(chunk_.end(), packet.payload.begin(), packet.payload.end());
  count(outcome_.payload, packet.payload.size());
  is_in_message_ = !mad::extensions_of(packet.bth.opcode).immediate;
  if (!is_in_message_) take_chunk(packet.immediate.data);
}

void Host::take_report(const mad::ChunkHeader& report) {
  require(report.has_dropped == (report.dropped > 0), "a report's flag is not its total's");
  ledger.move_to(report.offset);
  if (!report.saw_stop || outcome_.dropped_at_stop > 0) return;
  outcome_.reported_at_stop = ledger.reported;
  outcome_.dropped_at_stop = report.dropped;
}

void Host::take_chunk(std::uint32_t number) {
  ++messages_;
  require(
      number == chunks_ || (number > chunks_ && link_.lost > 0 && scenario_.type == QpType::kUc),
      "a chunk has the wrong number");
  chunks_ = number + 1;
  const std::uint64_t longest = std::uint64_t{1} << stream_.slot_shift;
  const std::uint64_t place =
      (stream_.free_running ? number * longest : used_) % scenario_.ring_bytes;
  require(reth_.virtual_address == kRingAddress + place && reth_.rkey == kRKey &&
              reth_.dma_length == chunk_.size() && chunk_.size() <= longest,
          "a chunk went to the wrong place");
  if (stream_.free_running) {
    require(chunk_.size() >= mad::ChunkHeader::kSize, "a chunk has no header");
    ledger.move_to(mad::decode_at<mad::ChunkHeader>(chunk_).offset);
    return ledger.take(Bytes{chunk_}.subspan(mad::ChunkHeader::kSize));
  }
  const std::uint64_t span = mad::packed_span(place, chunk_.size(), longest, scenario_.ring_bytes);
  used_ += span;
  require(used_ - credited_ <= scenario_.ring_bytes, "a chunk had no credit");
  unread_.push_back({now_ + kReaderDelay, span});
  ledger.take(chunk_);
}

void Host::read() {
  if (scenario_.reader_stall.has(elapsed_)) return;
  for (; !unread_.empty() && unread_.front().due <= now_; unread_.pop_front())
    freed_ += unread_.front().span;
  if (freed_ - credited_ < scenario_.ring_bytes / mad::kCreditShare) return;
  credited_ = freed_;
  if (unacknowledged_.empty()) resend_due_ = now_ + scenario_.credit_timeout;
  unacknowledged_.push_back({next_psn_++, static_cast<std::uint32_t>(credited_)});
  send_credit(unacknowledged_.back());
}

void Host::send_credit(Credit credit) {
  send({.bth = {.opcode = mad::opcode(Service::kRc, Operation::kSendOnlyImmediate),
                .acknowledge_request = true,
                .psn = Psn{credit.psn & Psn::kMax}},
        .immediate = {credit.value}});
}

void Host::resend_credits() {
  for (const Credit credit : unacknowledged_) send_credit(credit);
  resend_due_ = unacknowledged_.empty() ? kNever : now_ + scenario_.credit_timeout;
}

void Host::take_ack(const mad::Packet& packet) {
  const bool is_ack = mad::syndrome::is_ack(packet.aeth.syndrome);
  require(is_ack || packet.aeth.syndrome == mad::syndrome::kSequence, "a credit was refused");
  const std::uint32_t wanted = packet.bth.psn.value + (is_ack ? 1 : 0);
  while (!unacknowledged_.empty() && is_before(unacknowledged_.front().psn, wanted)) {
    unacknowledged_.pop_front();
    resend_due_ = now_ + scenario_.credit_timeout;
  }
  if (!is_ack) resend_credits();
}

void Host::notify() {
  if (scenario_.congestion.has(elapsed_) && elapsed_ >= next_cnp_) {
    static constexpr mad::Octets<16> kReserved{};
    next_cnp_ = elapsed_ + kCnpEvery;
    send({.bth = {.opcode = mad::opcode(Service::kCongestion, Operation{1}), .becn = true},
          .payload = kReserved});
  }
  if (scenario_.type == QpType::kUc && elapsed_ >= next_probe_ && rtu_due_ == kNever &&
      (stream_.flags() & mad::stream_flag::kAnswersProbes) != 0) {
    next_probe_ += kProbeEvery;
    send_probe(Service::kUc);
  }
  if (elapsed_ >= scenario_.stop) {
    scenario_.stop = kNever;
    send_credit({next_psn_++, static_cast<std::uint32_t>(credited_)});
    send_probe(Service::kRc);
  }
}

void Host::send_probe(Service service) {
  send({.bth = {.opcode = mad::opcode(service, Operation::kSendOnly),
                .psn = Psn{next_psn_++ & Psn::kMax}}});
}

}  // namespace fpgacm::board::bench
