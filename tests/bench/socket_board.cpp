#include "bench/socket_board.hpp"

#include <algorithm>
#include <utility>

#include <fpgacm/stream.hpp>

#include "data/stream/record.hpp"
#include "fpga_ref/data/rules.hpp"
#include "judge/crc32.hpp"
#include "mad/syndrome.hpp"

namespace fpgacm::bench {
namespace {

constexpr std::uint32_t kChunkSize = 16 << 10;
constexpr std::uint64_t kBufferedChunks = 4;
constexpr ref::StreamTraits kRtlTraits{.longest_chunk = kChunkSize, .sends_crc = false};
constexpr std::array kServices{kDefaultService};
constexpr Path kToHost{.local_gid = Wire::board(0), .remote_gid = Wire::kHost, .hop_limit = 64};
/// After a delay it catches up on this much, so that its pace holds.
constexpr std::chrono::milliseconds kLongestLag{10};

}  // namespace

SocketBoard::SocketBoard(const Wire& wire, double pace)
    : socket_(bound_socket(wire.boards_side(), SOCK_DGRAM, kToHost.local_gid)),
      host_(port::socket_address(AF_INET, kToHost.remote_gid, mad::kRoceV2Port)),
      out_(kChunkSize / mtu_bytes(Mtu::k256)),
      responder_({.ca_guid = Guid{0x0002c90300000020}, .services = kServices, .seed = 1}, slots_),
      chunk_(kChunkSize, 1),
      period_(
          std::chrono::round<Clock::duration>(std::chrono::duration<double>{kChunkSize / pace})) {
  // With Don't Fragment, a socket that is not connected sends identification 0.
  set_option(socket_, IPPROTO_IP, IP_MTU_DISCOVER, int{IP_PMTUDISC_DO});
  set_option(socket_, SOL_SOCKET, SO_NO_CHECK, 1);
  for (mmsghdr& message : out_.headers) {
    message.msg_hdr.msg_name = &host_;
    message.msg_hdr.msg_namelen = sizeof host_;
  }
}

void SocketBoard::serve() {
  for (;;) {
    receive();
    if (is_established_) send_chunk_if_due();
  }
}

void SocketBoard::send_unasked(Mtu mtu) {
  QpAttributes qp{.path = kToHost};
  qp.path.mtu = mtu;
  open(qp, {.takes_flags = true, .slot_shift = 16, .length = kDefaultRingSize});
  for (;;) {
    receive();  // Nothing comes, but the call spaces the packets as in `serve`.
    if (!send_chunk_if_due()) continue;
    acked_ = sent_;
    require(sender_->take_credit(static_cast<std::uint32_t>(sent_ * kChunkSize)), "chunks abut");
  }
}

void SocketBoard::open(const QpAttributes& qp, const mad::BufferRecord& ring) {
  qp_ = qp;
  sender_.emplace(ring, qp.type, kRtlTraits);
  require(sender_->is_packed() && sender_->slot_size() == kChunkSize, "the host takes our flags");
  announcement_ = data::write_record(sender_->announcement(kRtlTraits));
}

void SocketBoard::receive() {
  while (::recvmmsg(socket_.get(), in_.headers.data(), 1, MSG_DONTWAIT, nullptr) == 1) {
    auto packet =
        mad::decode_packet(Bytes{in_.buffers[0]}.first(in_.headers[0].msg_len - mad::kIcrcSize));
    if (!packet) throw std::runtime_error("the host's packet is cut short");
    packet->path = kToHost;
    if (const auto datagram = mad::datagram_of(*packet)) {
      take_mad(*datagram);
    } else if (mad::operation_of(packet->bth.opcode) == mad::Operation::kAcknowledge) {
      take_ack(*packet);
    } else {
      take_request(*packet);
    }
    flush();
  }
}

void SocketBoard::take_mad(const mad::Datagram& datagram) {
  responder_.handle(datagram);
  while (const auto event = responder_.poll_event()) {
    is_established_ = event->kind == ref::EventKind::kEstablished;
    if (event->kind != ref::EventKind::kOpened) continue;
    open(event->qp, must(data::read_record(event->private_data)));
    require(responder_.set_private_data(event->slot, announcement_), "the REP takes the record");
  }
  while (const auto answer = responder_.poll_transmit()) queue(mad::packet_of(*answer));
}

void SocketBoard::take_ack(const mad::Packet& packet) {
  require(mad::syndrome::is_ack(packet.aeth.syndrome), "the host refuses no packet");
  const Psn oldest = ref::plus(qp_.sq_psn, static_cast<std::uint32_t>(acked_ * packets_a_chunk()));
  const std::uint64_t chunks =
      ref::distance(oldest, ref::plus(packet.bth.psn, 1)) / packets_a_chunk();
  require(chunks <= sent_ - acked_, "the host acknowledges only what was sent");
  acked_ += chunks;
}

// A credit, or an empty WRITE that asks if we live. The host may repeat either.
void SocketBoard::take_request(const mad::Packet& packet) {
  if (packet.bth.psn == ref::plus(qp_.rq_psn, requests_)) {
    ++requests_;
    if (mad::operation_of(packet.bth.opcode) == mad::Operation::kSendOnlyImmediate) {
      require(sender_ && sender_->take_credit(packet.immediate.data),
              "the host credits only what was sent");
    }
  }
  mad::Packet ack = packet_to_host(mad::Operation::kAcknowledge, qp_.rq_psn.value + requests_ - 1);
  ack.aeth = {mad::syndrome::kAck, requests_ & Psn::kMax};
  queue(ack);
}

bool SocketBoard::send_chunk_if_due() {
  const Clock::time_point now = Clock::now();
  if (now < due_ || sent_ - acked_ == kBufferedChunks || !sender_ || !sender_->has_room()) {
    return false;
  }
  due_ = std::max(due_, now - kLongestLag) + period_;
  const Work work = sender_->write(chunk_);
  const std::size_t count = packets_a_chunk();
  for (std::size_t i = 0; i < count; ++i) {
    const bool is_last = i + 1 == count;
    mad::Packet packet = packet_to_host(ref::operation_of({work.op, i == 0, is_last, is_last}),
                                        qp_.sq_psn.value + sent_ * count + i);
    packet.bth.acknowledge_request = is_last;
    packet.reth = {work.remote_address, work.rkey, kChunkSize};
    packet.immediate = {work.immediate.value_or(0)};
    packet.payload = work.local.subspan(i * (kChunkSize / count), kChunkSize / count);
    queue(packet);
  }
  flush();
  ++sent_;
  return true;
}

mad::Packet SocketBoard::packet_to_host(mad::Operation operation, std::uint64_t psn) const {
  return {.path = qp_.path,
          .bth = {.opcode = mad::opcode(mad::Service::kRc, operation),
                  .destination_qp = qp_.dest_qp_num,
                  .psn = Psn{static_cast<std::uint32_t>(psn & Psn::kMax)}}};
}

std::size_t SocketBoard::packets_a_chunk() const { return kChunkSize / mtu_bytes(qp_.path.mtu); }

void SocketBoard::queue(const mad::Packet& packet) {
  constexpr mad::Link kLink = mad::Link::kRoceV2;
  auto& buffer = out_.buffers[queued_];
  const auto frame =
      mad::encode_frame({kLink, mad::kRoceV2Port, judge::fast_crc32}, packet, buffer);
  require(static_cast<bool>(frame), "the packet can be encoded");
  const std::size_t headers = mad::link_headers_size(kLink, packet.path);  // Linux writes these.
  out_.pieces[queued_++] = {&buffer[headers], frame->size() - headers};
}

void SocketBoard::flush() {
  const unsigned count = std::exchange(queued_, 0);
  require(count == 0 ||
              ::sendmmsg(socket_.get(), out_.headers.data(), count, 0) == static_cast<int>(count),
          "the whole batch is sent");
}

}  // namespace fpgacm::bench
