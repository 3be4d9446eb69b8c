#include "port/fabric/port.hpp"

#include <poll.h>

#include <algorithm>
#include <utility>

#include "mad/frame.hpp"
#include "mad/partition.hpp"
#include "text/format.hpp"

namespace fpgacm::fabric {
namespace {

constexpr mad::Link kLink = mad::Link::kInfiniBand;

bool is_readable(int descriptor) {
  pollfd entry{.fd = descriptor, .events = POLLIN};
  return ::poll(&entry, 1, 0) > 0;
}

}  // namespace

Port::Port(Fabric& fabric, std::shared_ptr<Fabric> owner, PortConfig config)
    : fabric_(fabric), owner_(std::move(owner)), config_(std::move(config)) {
  fabric_.ports_[config_.lid] = this;
  read_state();
}

Port::~Port() { fabric_.ports_.erase(config_.lid); }

void Port::read_state() {
  info_.name = fmt::format("embedded fabric port {}", config_.port_guid);
  info_.number = config_.number;
  info_.node_guid = config_.node_guid;
  info_.port_guid = config_.port_guid;
  info_.gid = Gid::link_local(config_.port_guid);
  info_.lid = config_.lid;
  info_.sm_lid = fabric_.sa_state_ == SaState::kAbsent ? Lid{} : fabric_.sm_lid();
  info_.mtu = config_.mtu;
  info_.pkeys = config_.pkeys;
  info_.carries_data = true;
}

Result<> Port::refresh() {
  read_state();
  return {};
}

Result<> Port::send(const mad::Packet& packet) {
  const std::optional<PKey> pkey = mad::own_pkey(config_.pkeys, packet.path.pkey);
  if (!pkey) {
    return text::invalid_argument(
        fmt::format("{} is not in the partition of P_Key {}", info_.name, packet.path.pkey));
  }
  if (packet.payload.size() > mtu_bytes(config_.mtu)) {
    return text::invalid_argument(fmt::format("a payload of {} bytes exceeds the port's MTU of {}",
                                              packet.payload.size(), mtu_bytes(config_.mtu)));
  }
  // An adapter lets no one send under another's LID or P_Key.
  mad::Packet sent = packet;
  sent.path.local_lid = config_.lid;
  sent.path.pkey = *pkey;
  mad::Octets<mad::kMaxFrameSize> buffer;
  const auto frame = mad::encode_frame({.crc32 = fabric_.settings_.crc32}, sent, buffer);
  if (!frame)
    return text::invalid_argument("a value in a packet's headers is too wide for its field");
  fabric_.carry(sent, *frame, drops_);
  return {};
}

std::optional<mad::Packet> Port::check(Bytes bytes) {
  const auto frame = mad::decode_frame(kLink, bytes);
  if (!frame || frame->packet.payload.size() > mtu_bytes(config_.mtu)) {
    ++drops_.malformed;
    return std::nullopt;
  }
  if (!mad::vcrc_is_right(*frame) || !mad::icrc_is_right(kLink, *frame, fabric_.settings_.crc32)) {
    ++drops_.bad_crc;
    return std::nullopt;
  }
  mad::Packet packet = frame->packet;
  const std::optional<PKey> pkey = mad::own_pkey(config_.pkeys, packet.bth.pkey);
  if (!pkey || !mad::can_talk(*pkey, packet.bth.pkey)) {
    ++drops_.wrong_pkey;
    return std::nullopt;
  }
  packet.path.pkey = *pkey;
  return packet;
}

void Port::arrive(std::vector<std::uint8_t> frame) {
  const std::optional<mad::Packet> packet = check(frame);
  if (!packet) return;
  if (inbox_.size() < fabric_.settings_.queue_depth) {
    inbox_.push_back({std::move(frame), *packet});
  } else {
    ++drops_.queue_full;
  }
}

std::optional<mad::Packet> Port::receive() {
  if (inbox_.empty()) return std::nullopt;
  current_ = std::move(inbox_.front());
  inbox_.pop_front();
  ++fabric_.received_;
  return current_.packet;
}

bool Port::wait(Time deadline, std::span<const int> others) {
  const bool was_waiting = std::exchange(waiting_, true);
  const bool woken = fabric_.run_until(
      [&] { return !inbox_.empty() || std::any_of(others.begin(), others.end(), is_readable); },
      deadline);
  waiting_ = was_waiting;
  return woken || deadline != kNever;
}

}  // namespace fpgacm::fabric
