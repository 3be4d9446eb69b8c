#include "port/udp/outbox.hpp"

#include <netinet/udp.h>

#include <algorithm>
#include <cerrno>
#include <cstring>

#include "port/transport.hpp"

namespace fpgacm::port {
namespace {

// Linux's limits: a message must fit one IP packet, and older kernels cut it into no more than
// this.
constexpr std::size_t kLongestMessage = 0xffff - mad::Grh::kSize - mad::UdpHeader::kSize;
constexpr std::size_t kMostSegments = 64;

template <class Value>
void append(msghdr& header, int level, int type, const Value& value) {
  auto* end = static_cast<std::uint8_t*>(header.msg_control) + header.msg_controllen;
  const cmsghdr control{.cmsg_len = CMSG_LEN(sizeof value), .cmsg_level = level, .cmsg_type = type};
  std::memcpy(end, &control, sizeof control);
  std::memcpy(end + CMSG_LEN(0), &value, sizeof value);
  header.msg_controllen += CMSG_SPACE(sizeof value);
}

bool same_ip_header(const Path& a, const Path& b) {
  return a.remote_gid == b.remote_gid && a.local_gid == b.local_gid &&
         a.traffic_class == b.traffic_class && a.hop_limit == b.hop_limit;
}

// All our packets have one source port, so the peer's GRO would merge a stream's into a batch for
// another socket, from which they come late. It does not merge across a change of hop limit.
int hop_limit_for(Qpn qpn, const Path& path) {
  const bool answers_a_stream = is_data_port_qpn(qpn) && path.hop_limit == mad::kReplyHopLimit;
  return answers_a_stream ? path.hop_limit - 1 : std::max<int>(path.hop_limit, 1);
}

// A capture on this machine shows GSO segments as one datagram. So only the parts of a long message
// follow another: MADs, ACKs and short messages stay easy to read.
bool is_later_part(const mad::Packet& packet) {
  using enum mad::Operation;
  switch (mad::operation_of(packet.bth.opcode)) {
    case kSendMiddle:
    case kSendLast:
    case kWriteMiddle:
    case kWriteLast:
    case kReadResponseMiddle: return true;
    default: return false;
  }
}

}  // namespace

bool Outbox::Message::has_room_for(std::size_t size) const {
  return size <= segment_size && bytes.iov_len == count * segment_size && count < kMostSegments &&
         bytes.iov_len + size <= kLongestMessage;
}

bool Outbox::joins_last_message(const mad::Packet& packet, std::size_t size) const {
  return uses_gso_ && !messages_.empty() && is_later_part(packet) &&
         messages_.back().qpn == packet.bth.destination_qp && messages_.back().has_room_for(size) &&
         same_ip_header(messages_.back().path, packet.path);
}

bool Outbox::add(const mad::Packet& packet, unsigned scope) {
  const std::size_t size = mad::encoded_size(packet) + mad::kIcrcSize;
  const bool joins = joins_last_message(packet, size);
  // The ICRC covers the IPv4 identification. Linux numbers the segments from 0.
  if (!encode(packet, size, joins ? messages_.back().count : 0)) return false;
  if (!joins) {
    messages_.push_back({.path = packet.path,
                         .qpn = packet.bth.destination_qp,
                         .scope = scope,
                         .segment_size = size,
                         .bytes = {&(*buffer_)[end_], 0}});
  }
  ++messages_.back().count;
  messages_.back().bytes.iov_len += size;
  end_ += size;
  return true;
}

// The IP and UDP headers are written only for the ICRC's sake. They borrow the end of the datagram
// before, so that the payload is copied once, straight to its place.
bool Outbox::encode(const mad::Packet& packet, std::size_t size, std::uint16_t identification) {
  if (packet.payload.size() > mad::kMaxPayload) return false;
  const MutableBytes datagram{&(*buffer_)[end_], size};
  if (!mad::encode_packet(packet, datagram)) return false;
  mad::Octets<kIcrcHeadroom> borrowed;
  std::memcpy(borrowed.data(), datagram.data() - borrowed.size(), borrowed.size());
  store_icrc({packet.path.local_gid, packet.path.remote_gid, source_port_, {identification}},
             datagram);
  std::memcpy(datagram.data() - borrowed.size(), borrowed.data(), borrowed.size());
  return true;
}

bool Outbox::is_full() const {
  if (messages_.size() == kMostMessages || end_ + mad::kMaxFrameSize > kCapacity) return true;
  // Rather between two messages than in the middle of one.
  return end_ + kLongestMessage > kCapacity &&
         !messages_.back().has_room_for(messages_.back().segment_size);
}

msghdr Outbox::header_for(Message& message) const {
  const Path& path = message.path;
  // An IPv4 socket refuses an IPv6 address, as it should.
  message.peer = socket_address(path.remote_gid.is_ipv4() ? family_ : AF_INET6, path.remote_gid,
                                mad::kRoceV2Port, message.scope);
  msghdr header{.msg_name = &message.peer,
                .msg_namelen = sizeof message.peer,
                .msg_iov = &message.bytes,
                .msg_iovlen = 1,
                .msg_control = message.control.data()};
  const SocketAddress from = socket_address(family_of(path.remote_gid), path.local_gid, 0);
  const int hops = hop_limit_for(message.qpn, path);
  if (path.remote_gid.is_ipv4()) {
    append(header, IPPROTO_IP, IP_PKTINFO, in_pktinfo{.ipi_spec_dst = from.v4.sin_addr});
    append(header, IPPROTO_IP, IP_TOS, int{path.traffic_class});
    append(header, IPPROTO_IP, IP_TTL, hops);
  } else {
    append(header, IPPROTO_IPV6, IPV6_PKTINFO, in6_pktinfo{from.v6.sin6_addr, message.scope});
    append(header, IPPROTO_IPV6, IPV6_TCLASS, int{path.traffic_class});
    append(header, IPPROTO_IPV6, IPV6_HOPLIMIT, hops);
  }
  if (message.count > 1) {
    append(header, IPPROTO_UDP, UDP_SEGMENT, static_cast<std::uint16_t>(message.segment_size));
  }
  return header;
}

std::vector<int> Outbox::flush(int socket) {
  std::array<mmsghdr, kMostMessages> headers;
  for (std::size_t i = 0; i < messages_.size(); ++i) headers[i] = {header_for(messages_[i]), 0};
  std::vector<int> errors;
  for (std::size_t done = 0; done < messages_.size();) {
    // It stops ahead of a message that fails, and says why only if that is the first.
    const int sent =
        ::sendmmsg(socket, &headers[done], static_cast<unsigned>(messages_.size() - done), 0);
    if (sent <= 0) {
      const int error = explain_failure(messages_[done], errno);
      errors.insert(errors.end(), messages_[done].count, error);
    }
    done += std::max(sent, 1);
  }
  messages_.clear();
  end_ = kIcrcHeadroom;
  return errors;
}

// Linux does no GSO through IPsec, and older kernels none through an interface that cannot
// compute checksums. That message is lost as if in a full queue, and we use GSO no more.
int Outbox::explain_failure(const Message& message, int error) {
  if (message.count == 1 || error != EIO) return error;
  uses_gso_ = false;
  return ENOBUFS;
}

}  // namespace fpgacm::port
