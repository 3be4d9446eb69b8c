#include "rtl/sender/rig.hpp"

#include <algorithm>
#include <utility>

#include "mad/syndrome.hpp"

namespace fpgacm::board {
namespace {

constexpr std::uint64_t kRingAddress = 0x7f12'ffff'0000;  // So that offsets carry.
constexpr std::uint32_t kFirstPsn = Psn::kMax - 20;
constexpr std::uint64_t kCyclesAUnit = 1320;
constexpr double kBytesACycleAt100G = 100 / 8.0 / 0.322266;
constexpr std::size_t kWireOverhead = 24;  // Preamble, FCS and gap.
constexpr double kMacFifo = 4096;
constexpr std::size_t kEthernetSize = 14;

std::uint8_t byte_at(std::uint64_t offset) {
  return static_cast<std::uint8_t>((offset * 0x9e37'79b9'7f4a'7c15U) >> 56U);
}

}  // namespace

Rig::Rig(const Connection& connection)
    : circuit(circuit_file(connection.circuit)),
      connection_(connection),
      pulses_{{circuit["resent"], &resent},
              {circuit["got_nak"], &naks},
              {circuit["timed_out"], &timeouts},
              {circuit["stalled"], &credit_stalls},
              {circuit["doubts_host"], &doubts}},
      expected_(kFirstPsn),
      slot_size_(std::uint64_t{1} << connection.slot_shift),
      ring_size_(connection.slots * slot_size_) {
  circuit["is_uc"].set(connection.is_uc ? 1 : 0);
  circuit["runs_free"].set(runs_free() ? 1 : 0);
  circuit["dest_qp_num"].set(9);
  circuit["sq_psn"].set(kFirstPsn);
  circuit["mtu"].set(static_cast<unsigned>(connection.mtu));
  circuit["timeout"].set(connection.timeout);
  circuit["retry_cnt"].set(7);
  circuit["ring_address"].set(kRingAddress);
  circuit["ring_length"].set(ring_size_);
  circuit["slot_shift"].set(connection.slot_shift + (connection.has_flags ? 32 : 0));
  circuit.reset();
  run(4);
  circuit["runs"].set(1);
}

bool Rig::run_until(const std::function<bool()>& done, std::uint64_t most_cycles) {
  for (const std::uint64_t end = cycles + most_cycles; !done(); run_cycle()) {
    if (cycles == end) return false;
  }
  return true;
}

void Rig::finish() {
  require(run_until([&] { return has_ended && is_high("is_delivered"); }, 3'000'000), "it ends");
  run(200);
  require(received + dropped == made_ && dropped == skipped_, "each byte came or was reported");
  require(sent_bytes == wire_bytes, "sent_bytes counts the frames");
}

void Rig::probe() {
  circuit["probe_valid"].set(1);
  run(1);
  circuit["probe_valid"].set(0);
}

void Rig::give_back() {
  credited_ = used_;
  answer(mad::syndrome::kAck, expected_ - 1);
}

void Rig::run_cycle() {
  ++cycles;
  time_ += std::max<std::uint64_t>(1, units_a_cycle * kCyclesAUnit);
  now_.set(time_ / kCyclesAUnit % (1U << 26U));
  drive_source();
  drive_answers();
  owed_to_wire_ = std::max(owed_to_wire_ - kBytesACycleAt100G, 0.0);
  out_.drive((stalls > 0 && dice.chance(stalls)) || (is_100g && owed_to_wire_ > kMacFifo));
  circuit.settle();
  const bool moves = in_.moves();
  out_.sample();
  count_pulses();
  circuit.clock();
  if (moves) in_.valid.set(0);
  require(out_.gaps == 0, "no frame has a gap");
  for (; !out_.frames.empty(); out_.frames.pop_front()) take(out_.frames.front().bytes);
}

void Rig::drive_source() {
  if (in_.valid || source.empty()) return;
  Burst& burst = source.front();
  const std::size_t size = std::min<std::uint64_t>(burst.bytes, in_.data.bytes.size());
  in_.valid.set(1);
  cut_.set(size == 0 ? 1 : 0);
  in_.last.set(size == 0 && burst.ends ? 1 : 0);
  skip_.set(size == 0 ? burst.skip : cycles);
  if (size == 0) {
    made_ += burst.skip;
    skipped_ += burst.skip;
    return source.pop_front();
  }
  for (std::size_t i = 0; i < size; ++i) in_.data.bytes[i] = byte_at(made_++);
  in_.keep.set(~std::uint64_t{0} >> (64 - size));
  burst.bytes -= size;
}

void Rig::drive_answers() {
  const bool is_due =
      !answers_.empty() && answers_.front().due <= cycles && cycles >= last_answer_ + 4;
  ack_valid_.set(is_due ? 1 : 0);
  credit_valid_.set(is_due && answers_.front().credit != last_credit_ ? 1 : 0);
  if (!is_due) return;
  last_answer_ = cycles;
  last_credit_ = answers_.front().credit;
  circuit["credit"].set(last_credit_);
  circuit["ack_syndrome"].set(answers_.front().syndrome);
  circuit["ack_psn"].set(answers_.front().psn);
  answers_.pop_front();
}

void Rig::count_pulses() {
  if (sent_) sent_bytes += sent_bytes_.get();
  for (const auto& [pin, count] : pulses_) *count += pin ? 1 : 0;
}

void Rig::take(const Buffer& bytes) {
  wire_bytes += bytes.size();
  owed_to_wire_ += static_cast<double>(bytes.size() + kWireOverhead);
  const auto frame = mad::decode_frame(mad::Link::kRoceV2, Bytes{bytes}.subspan(kEthernetSize));
  require(frame && mad::icrc_is_right(mad::Link::kRoceV2, *frame), "the frame is sound");
  const Buffer icrc{bytes.end() - 4, bytes.end()};
  require(first_copies_.emplace(frame->packet.bth.psn.value, icrc).first->second == icrc,
          "a repeat is the same packet");
  if (next_lost > 0) {
    --next_lost;
  } else if (dice.below(1000) >= losses) {
    take_request(frame->packet);
  }
}

void Rig::take_request(const mad::Packet& packet) {
  const std::uint32_t lead = (packet.bth.psn.value - expected_) & Psn::kMax;
  const bool wants_ack = packet.bth.acknowledge_request || acks_each_packet;
  if (lead == 0) {
    has_asked_ = false;
    store(packet);
    ++expected_;
  }
  if (lead > 0 && lead < Psn::kMax / 2) {
    if (!std::exchange(has_asked_, true)) answer(mad::syndrome::kSequence, expected_);
  } else if (wants_ack) {
    answer(mad::syndrome::kAck, expected_ - 1);
  }
}

void Rig::store(const mad::Packet& packet) {
  constexpr unsigned kSendOnly = 4, kFirst = 6, kLast = 9, kOnly = 11;
  const unsigned operation = packet.bth.opcode % 32;
  if (operation == kSendOnly && packet.payload.empty()) {
    require(!runs_free(), "only a stream with credits ends by an empty SEND");
    has_ended = true;
  } else if (operation == kSendOnly) {
    require(connection_.has_flags, "only a host with flags gets a report");
    reports.push_back(take_header(packet.payload));
    require(reports.back().has_ended == has_ended, "a report says whether the end has gone");
  } else {
    if (operation == kFirst || operation == kOnly) {
      require(packet.reth.virtual_address == kRingAddress + used_ % ring_size_, "the address");
      chunk_.clear();
    }
    chunk_.insert(chunk_.end(), packet.payload.begin(), packet.payload.end());
    if (operation == kLast || operation == kOnly) take_chunk(packet.immediate.data);
  }
}

void Rig::take_chunk(std::uint32_t number) {
  require(number == number_ && chunk_.size() <= slot_size_, "the chunk's number and size");
  Bytes data = chunk_;
  if (runs_free()) {
    take_header(data);
    data = data.subspan(mad::ChunkHeader::kSize);
    has_ended |= data.empty();
  }
  for (const std::uint8_t byte : data) require(byte == byte_at(received++ + dropped), "the data");
  ++number_;
  require(runs_free() || used_ + chunk_.size() <= credited_ + ring_size_, "the chunk had credit");
  const std::uint64_t left = ring_size_ - used_ % ring_size_ - chunk_.size();
  used_ += !is_packed() ? slot_size_ : chunk_.size() + (left < slot_size_ ? left : 0);
  if (gives_credit && !runs_free()) credited_ = used_;
}

mad::ChunkHeader Rig::take_header(Bytes bytes) {
  const auto header = mad::decode_at<mad::ChunkHeader>(bytes);
  require(header.number == number_ && header.offset >= received + dropped, "the header follows on");
  dropped = header.offset - received;
  return header;
}

void Rig::answer(std::uint8_t syndrome, std::uint32_t psn) {
  if (next_answers_lost > 0) {
    --next_answers_lost;
  } else if (!connection_.is_uc && dice.below(1000) >= losses) {
    answers_.push_back({cycles + round_trip, syndrome, psn & Psn::kMax, credit()});
  }
}

std::uint32_t Rig::credit() const {
  return static_cast<std::uint32_t>(is_packed() ? credited_ : credited_ / slot_size_);
}

}  // namespace fpgacm::board
