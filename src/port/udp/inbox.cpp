#include "port/udp/inbox.hpp"

#include <linux/sock_diag.h>
#include <netinet/udp.h>

#include <algorithm>
#include <cstring>
#include <utility>

#include "os/sleep.hpp"

namespace fpgacm::port {
namespace {

// A batch of about this size is still in the processor's cache when its last packet is handled.
constexpr std::size_t kBatchBytes = 256 << 10;
// A datagram takes up to `kMostWaste` times its size and `kOverhead` of the socket's buffer.
constexpr std::size_t kOverhead = 1024;
constexpr std::size_t kMostWaste = 8;

template <class Value>
Value value_of(const cmsghdr& control) {
  Value value{};
  std::memcpy(&value, CMSG_DATA(&control), sizeof value);
  return value;
}

}  // namespace

Inbox::Inbox(int socket, const std::optional<LocalAddress>& bound) : socket_(socket) {
  if (bound) datagram_ = {.destination = bound->gid, .interface = bound->index};
  prepare(kMostMessages);
  read_meminfo();
  old_overflows_ = overflows_;
}

void Inbox::read_meminfo() {
  std::array<std::uint32_t, SK_MEMINFO_VARS> counts{};
  socklen_t size = sizeof counts;
  if (::getsockopt(socket_, SOL_SOCKET, SO_MEMINFO, counts.data(), &size) != 0) return;
  capacity_ = counts[SK_MEMINFO_RCVBUF];
  overflows_ = counts[SK_MEMINFO_DROPS];
}

// A datagram's count is from when it was queued, which may be before `read_meminfo`.
void Inbox::note_overflows(std::uint32_t count) {
  if (static_cast<std::int32_t>(count - overflows_) > 0) overflows_ = count;
}

void Inbox::prepare(std::size_t count) {
  for (std::size_t i = 0; i < count; ++i) {
    Envelope& envelope = batch_->envelopes[i];
    envelope.data = {batch_->bodies[i].bytes.data(), kLongestMessage};
    batch_->messages[i].msg_hdr = {.msg_name = &envelope.peer,
                                   .msg_namelen = sizeof envelope.peer,
                                   .msg_iov = &envelope.data,
                                   .msg_iovlen = 1,
                                   .msg_control = envelope.control.data(),
                                   .msg_controllen = envelope.control.size()};
  }
}

void Inbox::read_batch() {
  prepare(filled_);
  next_ = 0;
  filled_ = std::max(
      ::recvmmsg(socket_, batch_->messages.data(), static_cast<unsigned>(batch_size_), 0, nullptr),
      0);
  was_full_ = filled_ == batch_size_;
  if (filled_ == 0) {
    // Only a later datagram tells of an overflow, and none need come.
    if (std::exchange(drained_, 0) * kMostWaste > capacity_) read_meminfo();
    return;
  }
  time_ = os::steady_now();
  std::size_t longest = 1;
  for (std::size_t i = 0; i < filled_; ++i) {
    longest = std::max<std::size_t>(longest, batch_->messages[i].msg_len);
    drained_ += batch_->messages[i].msg_len + kOverhead;
  }
  // It grows slowly, since a short message among long ones says little of the next.
  batch_size_ = std::min({kBatchBytes / longest, 2 * batch_size_, kMostMessages});
}

void Inbox::open_message() {
  const SocketAddress& peer = batch_->envelopes[next_].peer;
  auto& [message, size] = batch_->messages[next_];
  segments_ = {batch_->bodies[next_++].bytes.data(), size};
  segment_size_ = size;
  datagram_.source = gid_of(peer.any);
  datagram_.source_port = port_of(peer);
  datagram_.usable = (message.msg_flags & (MSG_TRUNC | MSG_CTRUNC)) == 0;
  for (cmsghdr* control = CMSG_FIRSTHDR(&message); control != nullptr;
       control = CMSG_NXTHDR(&message, control)) {
    take_control(*control);
  }
}

const UdpDatagram* Inbox::receive() {
  if (!has_unread()) read_batch();
  if (!has_unread()) return nullptr;
  datagram_.was_merged = !segments_.empty();
  if (segments_.empty()) open_message();
  // The end of one segment is the headroom of the next.
  datagram_.bytes = segments_.first(std::min(segments_.size(), segment_size_));
  segments_ = segments_.subspan(datagram_.bytes.size());
  return &datagram_;
}

void Inbox::take_control(const cmsghdr& control) {
  const auto is = [&](int level, int type) {
    return control.cmsg_level == level && control.cmsg_type == type;
  };
  if (is(IPPROTO_IP, IP_PKTINFO)) {
    const auto info = value_of<in_pktinfo>(control);
    datagram_.destination = gid_of(info.ipi_addr);
    if (info.ipi_addr.s_addr != info.ipi_spec_dst.s_addr) datagram_.usable = false;
  } else if (is(IPPROTO_IPV6, IPV6_PKTINFO)) {
    const auto info = value_of<in6_pktinfo>(control);
    datagram_.destination = gid_of(info.ipi6_addr);
    datagram_.interface = info.ipi6_ifindex;
    if (IN6_IS_ADDR_MULTICAST(&info.ipi6_addr)) datagram_.usable = false;
  } else if (is(IPPROTO_IP, IP_TOS)) {
    datagram_.traffic_class = value_of<std::uint8_t>(control);
  } else if (is(IPPROTO_IPV6, IPV6_TCLASS)) {
    datagram_.traffic_class = static_cast<std::uint8_t>(value_of<int>(control));
  } else if (is(IPPROTO_UDP, UDP_GRO)) {
    segment_size_ = std::max(value_of<int>(control), 1);
  } else if (is(SOL_SOCKET, SO_RXQ_OVFL)) {
    note_overflows(value_of<std::uint32_t>(control));
  }
}

}  // namespace fpgacm::port
