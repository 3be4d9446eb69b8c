#include "rtl/host.hpp"

#include "mad/chunk_header.hpp"
#include "mad/qp_rules.hpp"
#include "mad/syndrome.hpp"

namespace fpgacm::board {
namespace {

constexpr std::uint64_t kRingAddress = 0x7f12'ffff'0000;  // So that offsets carry.
constexpr std::uint32_t kRKey = 0x0102'0304;
const Buffer kToBoard{2, 0, 0, 0, 0, 7, 2, 0, 0, 0, 0, 1, 8, 0};
const Buffer kToHost{2, 0, 0, 0, 0, 1, 2, 0, 0, 0, 0, 7, 8, 0};

}  // namespace

Buffer tagged(Buffer frame, unsigned control) {
  const Buffer tag{0x81, 0, static_cast<std::uint8_t>(control >> 8U),
                   static_cast<std::uint8_t>(control)};
  frame.insert(frame.begin() + 12, tag.begin(), tag.end());
  return frame;
}

Host::Host(const std::string& circuit, std::uint64_t seed)
    : dice(seed),
      board(circuit_file(circuit), static_cast<int>(seed)),
      is_infiniband_(circuit.ends_with("infiniband")) {
  board["ca_guid"].set(7);
  board["mtu"].set(static_cast<unsigned>(Mtu::k4096));
  board["mac"].set(kBoardMac);
  board["ip"].set(kBoardIp);
  board["lid"].set(7);
  reset();
}

void Host::reset() {
  board["seed"].set(dice.random.next());
  rx.clear();
  tx.clear();
  source.clear();
  flow_.reset();
  board.reset();
}

// Time runs fast here: a cycle is a unit of 4.096 us.
void Host::run_cycle() {
  now_.set(++cycles % (1U << 26U));
  rx.drive(stalls > 0 && dice.chance(stalls));
  source.drive(source_pauses > 0 && dice.chance(source_pauses));
  tx.drive(stalls > 0 && dice.chance(stalls));
  board.settle();
  rx.sample();
  source.sample();
  tx.sample();
  board.clock();
  for (; !tx.frames.empty(); tx.frames.pop_front()) take(tx.frames.front().bytes);
}

bool Host::run_until(const std::function<bool()>& done, std::uint64_t most_cycles) {
  for (const std::uint64_t end = cycles + most_cycles; !done(); run_cycle()) {
    if (cycles == end) return false;
  }
  return true;
}

Buffer Host::frame_of(mad::Packet packet) const {
  packet.path = {.local_gid = Gid::from_ipv4(0xc000'0201),
                 .remote_gid = Gid::from_ipv4(kBoardIp),
                 .hop_limit = 64};
  if (is_infiniband_) packet.path = {.local_lid = Lid{1}, .remote_lid = Lid{7}};
  Buffer bytes(mad::kMaxFrameSize);
  const auto serial = static_cast<std::uint16_t>(cycles);
  const mad::Framing framing{.link = is_infiniband_ ? mad::Link::kInfiniBand : mad::Link::kRoceV2,
                             .udp_source_port = serial,
                             .ipv4_identification = serial};
  bytes.resize(mad::encode_frame(framing, packet, bytes)->size());
  if (is_infiniband_) return bytes;
  bytes.insert(bytes.begin(), kToBoard.begin(), kToBoard.end());
  if (priority) bytes = tagged(bytes, *priority << 13U);
  bytes.resize(std::max<std::size_t>(bytes.size(), 60));
  return bytes;
}

template <class Message>
void Host::send_cm(const Message& message) {
  mad::Datagram datagram;
  EXPECT_TRUE(mad::encode_cm(message, 1, datagram.mad));
  send(mad::packet_of(datagram));
}

bool Host::connect(const Offer& offer) {
  offer_ = offer;
  // Half of them start just below the wrap.
  expected_ = (dice.chance(50) ? -1 - dice.below(9) : dice.random.next()) & Psn::kMax;
  req_ = {.local_comm_id = dice.random.comm_id(),
          .service_id = kDefaultService,
          .local_ca_guid = Guid{1},
          .local_qpn = Qpn{2 + dice.below(1U << 23U)},
          .starting_psn = Psn{expected_},
          .local_cm_response_timeout = 20,
          .retry_count = offer.retries,
          .path_mtu = offer.mtu,
          .rnr_retry_count = offer.retries};
  req_.primary.local_ack_timeout = 15;
  req_.primary.traffic_class = offer.traffic_class;
  mad::set_qp_type(req_, offer.type);
  const mad::BufferRecord ring{.stream_version = offer.stream_version,
                               .free_running = offer.free_running,
                               .takes_flags = offer.takes_flags,
                               .slot_shift = offer.slot_shift,
                               .address = kRingAddress,
                               .length = ring_size() + 100,
                               .rkey = kRKey};
  EXPECT_TRUE(mad::encode_at(ring, req_.private_data, dice.chance(50) ? 0 : 36));
  mads_.clear();
  send_cm(req_);
  EXPECT_TRUE(run_until([&] { return last<mad::Rep>() || last<mad::Rej>(); }));
  if (!last<mad::Rep>()) return false;

  rep_ = *last<mad::Rep>();
  flow_.emplace(trace::terms_of(Role::kPassive, req_, rep_));
  next_psn_ = rep_.starting_psn.value;
  announcement = mad::decode_at<mad::BufferRecord>(rep_.private_data);
  slot_size_ = std::uint64_t{1} << (announcement.has_flags ? announcement : ring).slot_shift;
  used_ = credited_ = 0;
  held_.clear();
  received.clear();
  reports.clear();
  lost_bytes = chunks_ = 0;
  has_asked_ = has_ended = false;
  if (offer.confirms) confirm();
  return true;
}

void Host::confirm() { send_cm(mad::Rtu{req_.local_comm_id, rep_.local_comm_id}); }

void Host::disconnect() {
  send_cm(mad::Dreq{req_.local_comm_id, rep_.local_comm_id, rep_.local_qpn});
  EXPECT_TRUE(run_until([&] { return last<mad::Drep>().has_value(); }));
  flow_.reset();
  source.clear();
}

void Host::answer(std::uint8_t syndrome, std::uint32_t psn) {
  const mad::Packet packet{
      .bth = {.opcode = 0x11, .destination_qp = rep_.local_qpn, .psn = Psn{psn & Psn::kMax}},
      .aeth = {syndrome, chunks_}};
  if (dice.chance(losses)) return;
  judge::Findings ours;
  flow_->on_response({.frame = cycles, .time = Time{cycles * 4096}, .packet = packet},
                     judge::Fate::kTaken, ours);
  send(packet);
}

void Host::take(const Buffer& bytes) {
  const mad::Link link = is_infiniband_ ? mad::Link::kInfiniBand : mad::Link::kRoceV2;
  if (on_frame) on_frame(bytes);
  const Buffer header = priority.value_or(0) != 0 ? tagged(kToHost, *priority << 13U) : kToHost;
  const auto frame =
      mad::decode_frame(link, Bytes{bytes}.subspan(is_infiniband_ ? 0 : header.size()));
  if (!frame || frame->packet.bth.destination_qp == Qpn{}) return other_frames.push_back(bytes);
  EXPECT_TRUE(is_infiniband_ || std::equal(header.begin(), header.end(), bytes.begin()));
  EXPECT_TRUE(frame->trailer.size() == 4 || bytes.size() == 60) << "only padding may follow";
  const mad::Packet& packet = frame->packet;
  const bool is_right = mad::icrc_is_right(link, *frame);
  judge::check_frame({link, *frame, is_right}, found);
  judge::check_packet(packet, cycles, found);
  if (const auto datagram = mad::datagram_of(packet)) return mads_.push_back(datagram->mad);
  if (!flow_ || packet.bth.destination_qp != req_.local_qpn) return;
  if (packet.bth.opcode == 0x11) return other_frames.push_back(bytes);
  flow_->on_request({.frame = cycles, .time = Time{cycles * 4096}, .packet = packet},
                    judge::Fate::kTaken, found);
  if (!dice.chance(losses)) take_request(packet);
}

void Host::take_request(const mad::Packet& packet) {
  const std::uint32_t lead = (packet.bth.psn.value - expected_) & Psn::kMax;
  const trace::Shape shape = trace::shape_of(packet.bth.opcode);
  if (offer_.type == QpType::kUc) {
    if (shape.starts || lead == 0) store(packet);
    if (shape.starts || lead == 0) expected_ = packet.bth.psn.value + 1;
  } else if (lead > Psn::kMax / 2) {
    if (shape.ends) answer(mad::syndrome::kAck, expected_ - 1);
  } else if (lead > 0) {
    if (!std::exchange(has_asked_, true)) answer(mad::syndrome::kSequence, expected_);
  } else if (shape.ends && dice.chance(not_ready)) {
    // The next packet then draws a sequence NAK too.
    has_asked_ = dice.chance(50);
    answer(static_cast<std::uint8_t>(mad::syndrome::kRnr + 1 + dice.below(12)), expected_);
  } else {
    has_asked_ = false;
    store(packet);
    if (packet.bth.acknowledge_request) answer(mad::syndrome::kAck, expected_);
    ++expected_;
  }
}

void Host::store(const mad::Packet& packet) {
  const trace::Shape shape = trace::shape_of(packet.bth.opcode);
  if (shape.verb == trace::Verb::kSend) return take_send(packet.payload);
  if (shape.starts) {
    chunk_.clear();
    if (offer_.type == QpType::kUc && losses > 0)
      chunks_ = mad::decode_at<mad::ChunkHeader>(packet.payload).number;
    EXPECT_EQ(packet.reth.virtual_address,
              kRingAddress + (is_packed() ? used_ : chunks_ * slot_size_) % ring_size());
    EXPECT_EQ(packet.reth.rkey, kRKey);
    EXPECT_LE(packet.reth.dma_length, slot_size_);
  }
  chunk_.insert(chunk_.end(), packet.payload.begin(), packet.payload.end());
  if (shape.ends) take_chunk(packet.immediate.data);
}

void Host::take_send(Bytes payload) {
  if (payload.empty()) {
    EXPECT_FALSE(announcement.free_running);
    has_ended = true;
    return;
  }
  EXPECT_TRUE(announcement.has_flags);
  ASSERT_EQ(payload.size(), mad::ChunkHeader::kSize);
  const auto report = mad::decode_at<mad::ChunkHeader>(payload);
  if (offer_.type == QpType::kUc && losses > 0) chunks_ = report.number;
  EXPECT_EQ(report.number, chunks_);
  skip_to(report.offset);
  has_ended |= report.has_ended;
  reports.push_back(report);
}

void Host::skip_to(std::uint64_t offset) {
  ASSERT_GE(offset, received.size());
  lost_bytes += offset - received.size();
  received.resize(offset);
}

void Host::take_chunk(std::uint32_t number) {
  EXPECT_EQ(number, chunks_++);
  Bytes data = chunk_;
  if (announcement.free_running) {
    const auto header = mad::decode_at<mad::ChunkHeader>(data);
    EXPECT_EQ(header.number, number);
    skip_to(header.offset);
    data = data.subspan(mad::ChunkHeader::kSize);
    has_ended |= data.empty();
  } else {
    hold_chunk();
    if (gives_credit && held_.size() >= 2) give_back(held_.size());
  }
  received.insert(received.end(), data.begin(), data.end());
}

void Host::hold_chunk() {
  const std::uint64_t size = chunk_.size();
  const std::uint64_t left = ring_size() - used_ % ring_size() - size;
  const std::uint64_t span = !is_packed() ? slot_size_ : left < slot_size_ ? size + left : size;
  held_.push_back({size, span});
  used_ += span;
  EXPECT_LE(used_ - credited_, ring_size()) << "chunk " << chunks_ - 1 << " had no credit";
}

void Host::give_back(std::size_t count) {
  for (; count > 0; --count, held_.pop_front()) credited_ += held_.front().span;
  send_empty(static_cast<std::uint32_t>(is_packed() ? credited_ : credited_ / slot_size_));
}

void Host::probe() { send_empty(std::nullopt); }

void Host::send_empty(std::optional<std::uint32_t> immediate) {
  const unsigned service = offer_.type == QpType::kUc ? 0x20 : 0;
  send({.bth = {.opcode = static_cast<std::uint8_t>(service + (immediate ? 0x05 : 0x04)),
                .destination_qp = rep_.local_qpn,
                .psn = Psn{next_psn_++ & Psn::kMax}},
        .immediate = {immediate.value_or(0)}});
}

std::uint64_t Host::held_bytes() const {
  std::uint64_t sum = 0;
  for (const Held& held : held_) sum += held.size;
  return sum;
}

}  // namespace fpgacm::board
