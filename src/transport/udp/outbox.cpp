#include "transport/udp/outbox.hpp"

#include <netinet/udp.h>

#include <algorithm>
#include <cerrno>
#include <cstring>

#include "transport/icrc.hpp"

namespace fpgacm::transport {
namespace {

// Linux's limits: a train must fit one IP packet, and older kernels cut it into no more than this.
constexpr std::size_t kLongestTrain = 0xffff - UdpSocket::kHeadroom;
constexpr std::size_t kMostDatagramsATrain = 64;

template <class Value>
void append(msghdr& message, int level, int type, const Value& value) {
  auto* end = static_cast<std::uint8_t*>(message.msg_control) + message.msg_controllen;
  const cmsghdr header{.cmsg_len = CMSG_LEN(sizeof value), .cmsg_level = level, .cmsg_type = type};
  std::memcpy(end, &header, sizeof header);
  std::memcpy(end + CMSG_LEN(0), &value, sizeof value);
  message.msg_controllen += CMSG_SPACE(sizeof value);
}

bool same_ip_header(const Path& a, const Path& b) {
  return a.remote_gid == b.remote_gid && a.local_gid == b.local_gid &&
         a.traffic_class == b.traffic_class && a.hop_limit == b.hop_limit;
}

// A capture on this machine shows a train as one datagram. So only the parts of a long message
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

bool Outbox::Train::has_room_for(std::size_t size) const {
  return size <= datagram_size && bytes.iov_len == count * datagram_size &&
         count < kMostDatagramsATrain && bytes.iov_len + size <= kLongestTrain;
}

bool Outbox::joins_last_train(const mad::Packet& packet, std::size_t size) const {
  return makes_trains_ && !trains_.empty() && is_later_part(packet) &&
         trains_.back().has_room_for(size) && same_ip_header(trains_.back().path, packet.path);
}

bool Outbox::add(const mad::Packet& packet, unsigned scope) {
  const std::size_t size = mad::encoded_size(packet) + mad::kIcrcSize;
  const bool joins = joins_last_train(packet, size);
  // The ICRC covers the IPv4 identification. Linux gives a train 0, and counts up as it cuts it.
  if (!encode(packet, joins ? trains_.back().count : 0)) return false;
  if (!joins) {
    trains_.push_back({.path = packet.path,
                       .scope = scope,
                       .datagram_size = size,
                       .bytes = {&(*buffer_)[end_], 0}});
  }
  ++trains_.back().count;
  trains_.back().bytes.iov_len += size;
  end_ += size;
  return true;
}

// The IP and UDP headers are written only for the ICRC's sake. They borrow the end of the datagram
// before, so that the payload is copied once, straight to its place.
bool Outbox::encode(const mad::Packet& packet, std::uint16_t identification) {
  const mad::Framing framing{mad::Link::kRoceV2, source_port_, fast_crc32, identification};
  const MutableBytes all{*buffer_};
  const MutableBytes headroom = all.subspan(end_ - UdpSocket::kHeadroom, UdpSocket::kHeadroom);
  mad::Octets<UdpSocket::kHeadroom> borrowed;
  std::ranges::copy(headroom, borrowed.begin());
  const auto frame = mad::encode_frame(
      framing, packet, all.subspan(end_ - mad::link_headers_size(framing.link, packet.path)));
  std::ranges::copy(borrowed, headroom.begin());
  return static_cast<bool>(frame);
}

bool Outbox::is_full() const {
  if (trains_.size() == kMostTrains || end_ + mad::kMaxFrameSize > kCapacity) return true;
  // Rather between two trains than in the middle of one.
  return end_ + kLongestTrain > kCapacity &&
         !trains_.back().has_room_for(trains_.back().datagram_size);
}

msghdr Outbox::message_for(Train& train) const {
  const Path& path = train.path;
  // An IPv4 socket refuses an IPv6 address, as it should.
  train.peer = socket_address(path.remote_gid.is_ipv4() ? family_ : AF_INET6, path.remote_gid,
                              mad::kRoceV2Port, train.scope);
  msghdr message{.msg_name = &train.peer,
                 .msg_namelen = sizeof train.peer,
                 .msg_iov = &train.bytes,
                 .msg_iovlen = 1,
                 .msg_control = train.control.data()};
  const SocketAddress from = socket_address(family_of(path.remote_gid), path.local_gid, 0);
  const int hops = std::max<int>(path.hop_limit, 1);
  if (path.remote_gid.is_ipv4()) {
    append(message, IPPROTO_IP, IP_PKTINFO, in_pktinfo{.ipi_spec_dst = from.v4.sin_addr});
    append(message, IPPROTO_IP, IP_TOS, int{path.traffic_class});
    append(message, IPPROTO_IP, IP_TTL, hops);
  } else {
    append(message, IPPROTO_IPV6, IPV6_PKTINFO, in6_pktinfo{from.v6.sin6_addr, train.scope});
    append(message, IPPROTO_IPV6, IPV6_TCLASS, int{path.traffic_class});
    append(message, IPPROTO_IPV6, IPV6_HOPLIMIT, hops);
  }
  if (train.count > 1) {
    append(message, IPPROTO_UDP, UDP_SEGMENT, static_cast<std::uint16_t>(train.datagram_size));
  }
  return message;
}

std::vector<int> Outbox::flush(int socket) {
  std::array<mmsghdr, kMostTrains> messages;
  for (std::size_t i = 0; i < trains_.size(); ++i) messages[i] = {message_for(trains_[i]), 0};
  std::vector<int> errors;
  for (std::size_t done = 0; done < trains_.size();) {
    // It stops ahead of a message that fails, and says why only if that is the first.
    const int sent =
        ::sendmmsg(socket, &messages[done], static_cast<unsigned>(trains_.size() - done), 0);
    if (sent <= 0) {
      const int error = explain_failure(trains_[done], errno);
      errors.insert(errors.end(), trains_[done].count, error);
    }
    done += std::max(sent, 1);
  }
  trains_.clear();
  end_ = UdpSocket::kHeadroom;
  return errors;
}

// Linux takes no train through IPsec, and older kernels none through an interface that cannot
// compute checksums. That train is lost as if in a full queue, and we make no more.
int Outbox::explain_failure(const Train& train, int error) {
  if (train.count == 1 || error != EIO) return error;
  makes_trains_ = false;
  return ENOBUFS;
}

}  // namespace fpgacm::transport
