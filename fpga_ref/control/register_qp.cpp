#include "fpga_ref/control/register_qp.hpp"

#include <algorithm>

#include "fpga_ref/data/rules.hpp"
#include "mad/ecn.hpp"
#include "mad/syndrome.hpp"

namespace fpgacm::ref {
namespace {

namespace syndrome = mad::syndrome;
using mad::Operation;

bool starts_write(const mad::Packet& packet) {
  const Operation operation = mad::operation_of(packet.bth.opcode);
  return operation == Operation::kWriteFirst || operation == Operation::kWriteOnly;
}

std::uint32_t packets_for(std::uint32_t size, std::uint32_t mtu) {
  return size == 0 ? 1 : (size - 1) / mtu + 1;
}

}  // namespace

void RegisterQp::start(const Slot& slot, const RegisterWindow& window, MutableBytes kept) {
  *this = {};
  slot_ = &slot;
  window_ = window;
  kept_ = kept;
  expected_ = slot.starting_psn;
}

// Sequence.

std::optional<BusAccess> RegisterQp::handle(const mad::Packet& packet) {
  const Psn psn = packet.bth.psn;
  if (is_before(psn, expected_) && is_read(packet)) {
    on_repeated_read(packet);
  } else if (failure_) {
    answer_ = failure_;
  } else if (psn == expected_) {
    return on_expected(packet);
  } else if (!is_before(psn, expected_)) {
    on_gap(psn);
  } else if (!answer_) {
    answer_ = syndrome::kAck;
  }
  return std::nullopt;
}

// A peer has one READ outstanding at most. So a copy of an older one is late, and nobody waits
// for its answer.
void RegisterQp::on_repeated_read(const mad::Packet& packet) {
  const std::uint32_t first = distance(read_psn_, packet.bth.psn);
  if (first >= read_packets_ || packet.reth.dma_length > read_size_ - first * mtu()) return;
  first_ = next_ = static_cast<std::uint16_t>(first);
  end_ = static_cast<std::uint16_t>(first + packets_for(packet.reth.dma_length, mtu()));
}

// One NAK for a gap, and another only if the peer has gone back and left the same gap again.
void RegisterQp::on_gap(Psn psn) {
  if (refused_ && is_before(*refused_, psn)) return;
  refused_ = psn;
  answer_ = syndrome::kSequence;
}

// Requests.

std::optional<BusAccess> RegisterQp::on_expected(const mad::Packet& packet) {
  if (answer_) answer_ = syndrome::kAck;  // A NAK that still waits is out of date.
  refused_.reset();
  has_begun_ = true;
  if (write_left_ == 0) address_ = packet.reth.virtual_address;
  if (const std::optional<std::uint8_t> fault = find_fault(packet)) {
    fail(*fault);
    return std::nullopt;
  }
  BusAccess access{.address = address_};
  if (is_read(packet)) {
    read_packets_ = end_ = 0;
    step_ = {.size = packet.reth.dma_length, .is_read = true};
    access.read = kept_.first(step_.size);
  } else {
    const auto size = static_cast<std::uint32_t>(packet.payload.size());
    const std::uint32_t left = (write_left_ == 0 ? packet.reth.dma_length : write_left_) - size;
    step_ = {.size = size, .left = left, .wants_ack = packet.bth.acknowledge_request || left == 0};
    access.write = packet.payload;
  }
  if (step_.size > 0) return access;
  finish(std::nullopt);
  return std::nullopt;
}

std::optional<std::uint8_t> RegisterQp::find_fault(const mad::Packet& packet) const {
  const Operation operation = mad::operation_of(packet.bth.opcode);
  const std::size_t size = packet.payload.size();
  const bool starts = is_read(packet) || starts_write(packet);
  if (starts != (write_left_ == 0)) return syndrome::kInvalid;
  if (const auto fault = starts ? find_fault(packet.reth) : std::nullopt) return fault;

  const std::uint32_t left = starts ? packet.reth.dma_length : write_left_;
  bool is_sound = false;
  if (operation == Operation::kReadRequest) {
    is_sound = size == 0 && left <= kept_.size() && slot_->peer.reads_served > 0;
  } else if (operation == Operation::kWriteFirst || operation == Operation::kWriteMiddle) {
    is_sound = size == mtu() && size < left;
  } else if (operation == Operation::kWriteLast || operation == Operation::kWriteOnly) {
    is_sound = size <= mtu() && size == left;
  }
  if (!is_sound) return syndrome::kInvalid;
  return std::nullopt;
}

std::optional<std::uint8_t> RegisterQp::find_fault(const mad::Reth& reth) const {
  if (reth.dma_length == 0) return std::nullopt;  // It names no memory, so any key will do.
  // Only differences, since a sum of the peer's numbers can overflow.
  if (reth.rkey != rkey_of(*slot_) || reth.virtual_address > window_.size ||
      reth.dma_length > window_.size - reth.virtual_address) {
    return syndrome::kAccess;
  }
  const std::uint32_t within_word = (1U << window_.word_shift) - 1;
  if (((reth.virtual_address | reth.dma_length) & within_word) != 0) return syndrome::kInvalid;
  return std::nullopt;
}

void RegisterQp::finish(std::optional<std::uint64_t> bus_error) {
  if (bus_error) {
    address_ = *bus_error;
    return fail(syndrome::kOperation);
  }
  address_ += step_.size;
  write_left_ = step_.left;
  if (write_left_ == 0) msn_ = plus(Psn{msn_}, 1).value;
  if (!step_.is_read) {
    expected_ = plus(expected_, 1);
    if (step_.wants_ack) answer_ = syndrome::kAck;
    return;
  }
  read_psn_ = expected_;
  read_msn_ = msn_;
  read_size_ = step_.size;
  read_packets_ = end_ = static_cast<std::uint16_t>(packets_for(read_size_, mtu()));
  first_ = next_ = 0;
  expected_ = plus(expected_, read_packets_);
  answer_.reset();  // Its responses acknowledge.
}

void RegisterQp::fail(std::uint8_t syndrome) { answer_ = failure_ = syndrome; }

// Answers.

std::optional<mad::Packet> RegisterQp::poll_transmit() {
  // An ACK that overtook a READ's responses would say that they were lost.
  if (next_ < end_) {
    const bool last = next_ + 1 == end_;
    const Operation opening = last ? Operation::kReadResponseOnly : Operation::kReadResponseFirst;
    const Operation later = last ? Operation::kReadResponseLast : Operation::kReadResponseMiddle;
    mad::Packet response = packet(next_ == first_ ? opening : later, plus(read_psn_, next_));
    const std::uint32_t offset = next_++ * mtu();
    response.aeth = {syndrome::kAck, read_msn_};
    response.payload = kept_.subspan(offset, std::min(mtu(), read_size_ - offset));
    return response;
  }
  if (!answer_) return std::nullopt;
  const Psn psn = *answer_ == syndrome::kAck ? previous(expected_) : expected_;
  mad::Packet answer = packet(Operation::kAcknowledge, psn);
  answer.aeth = {*answer_, msn_};
  answer_.reset();
  return answer;
}

mad::Packet RegisterQp::packet(Operation operation, Psn psn) const {
  mad::Packet packet{.path = slot_->peer.path};
  mad::clear_ecn(packet.path);
  packet.bth.opcode = mad::opcode(mad::Service::kRc, operation);
  packet.bth.destination_qp = slot_->peer.qpn;
  packet.bth.psn = psn;
  return packet;
}

}  // namespace fpgacm::ref
