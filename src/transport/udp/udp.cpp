#include "transport/udp/udp.hpp"
#include "transport/udp/bad_checksums.hpp"

#include <algorithm>
#include <cerrno>
#include <fstream>
#include <map>
#include <utility>

#include "mad/partition.hpp"
#include "rules/headers.hpp"
#include "text/format.hpp"
#include "transport/drop_log.hpp"
#include "transport/icrc.hpp"
#include "transport/real_time.hpp"
#include "transport/udp/outbox.hpp"
#include "transport/udp/socket.hpp"
#include "transport/udp/varied.hpp"

namespace fpgacm::transport {
namespace {

constexpr mad::Link kLink = mad::Link::kRoceV2;
// So that a flood of rubbish cannot keep `receive` from returning.
constexpr int kMostDropsPerCall = 256;
constexpr std::size_t kMostScopes = 1024;

// A peer finds stale connections by CA GUID, so it must be the same after a restart.
Guid stable_guid(const Gid& address) {
  std::string identity = to_string(address);
  for (const char* file : {"/etc/machine-id", "/proc/sys/kernel/hostname"}) {
    std::string line;
    std::getline(std::ifstream{file}, line);
    identity += ' ' + line;
  }
  std::uint64_t hash = 0xcbf2'9ce4'8422'2325;  // FNV-1a.
  for (const char c : identity) hash = (hash ^ static_cast<std::uint8_t>(c)) * 0x100'0000'01b3U;
  constexpr std::uint64_t kLocallyAdministered = std::uint64_t{0x02} << 56U;
  return Guid{kLocallyAdministered | hash >> 8U};
}

Mtu smallest_mtu() {
  Mtu mtu = Mtu::k4096;
  for (const LocalAddress& local : local_addresses()) mtu = std::min(mtu, local.mtu);
  return mtu;
}

PortInfo port_on(const std::optional<LocalAddress>& local) {
  const Gid gid = local ? local->gid : Gid{};
  const Guid guid = stable_guid(gid);
  return {.name = local ? fmt::format("UDP port 4791 of {}", gid) : "UDP port 4791",
          .link = kLink,
          .node_guid = guid,
          .port_guid = guid,
          .gid = gid,
          .mtu = local ? local->mtu : smallest_mtu(),
          .carries_data = true};
}

Error not_local(const Gid& gid) {
  std::string choices;
  for (const LocalAddress& local : local_addresses()) choices += fmt::format(" {}", local.gid);
  return text::invalid_argument(
      fmt::format("no interface that is up has the address {}", gid),
      "Give HostOptions::bind one of this machine's addresses:" + choices);
}

bool needs_scope(const Path& path) {
  return path.local_gid.is_link_local() || path.remote_gid.is_link_local();
}

bool is_congestion(int error) { return error == EAGAIN || error == ENOBUFS; }

// A link can come back, and EPERM is a firewall's drop: to the sender these are loss.
bool is_network_loss(int error) {
  return is_congestion(error) || error == ENETUNREACH || error == EHOSTUNREACH ||
         error == ENETDOWN || error == EPERM;
}

class Udp final : public RealTimeTransport {
 public:
  Udp(UdpSocket socket, const std::optional<LocalAddress>& local)
      : socket_(std::move(socket)), outbox_(socket_.family()), port_(port_on(local)) {}

  [[nodiscard]] const PortInfo& port() const override { return port_; }
  [[nodiscard]] int descriptor() const override { return socket_.descriptor(); }

  Result<> send(const mad::Packet& packet) override {
    if (!packet.path.local_gid.is_zero()) return send_from_source(packet);
    const auto route = route_to(packet.path.remote_gid);
    if (!route) return route.error();
    mad::Packet routed = packet;
    routed.path.local_gid = route->local_gid;
    return send_from_source(routed);
  }

  void hold_sends() override { holding_ = true; }

  std::size_t release_sends() override {
    holding_ = false;
    flush();
    return std::exchange(refused_, 0);
  }

  Variety vary(Variety wanted) override {
    varied_.emplace(socket_.family(), wanted);
    return varied_->variety();
  }

  std::optional<mad::Packet> receive() override {
    if (varied_ && varied_->descriptor() >= 0) take_strays();
    for (int dropped = 0; dropped < kMostDropsPerCall || socket_.has_backlog(); ++dropped) {
      const UdpSocket::Arrival* arrival = socket_.receive();
      if (arrival == nullptr) break;
      if (mad::Frame frame; admit(*arrival, frame)) return frame.packet;
    }
    return std::nullopt;
  }

  bool wait(Time deadline, std::span<const int> others) override {
    if (socket_.has_backlog()) return true;
    if (!varied_ || varied_->descriptor() < 0) return RealTimeTransport::wait(deadline, others);
    std::vector<int> all{others.begin(), others.end()};
    all.push_back(varied_->descriptor());
    return RealTimeTransport::wait(deadline, all);
  }

  [[nodiscard]] Drops drops() const override {
    Drops drops = drops_;
    drops.queue_full += socket_.overflows();
    return drops;
  }

  [[nodiscard]] rules::Findings dropped_from(const Gid& peer) const override {
    rules::Findings dropped = log_.read(peer);
    if (const std::uint64_t count = bad_udp_checksums() - old_bad_checksums_; count > 0) {
      dropped.fault({"bad_udp_checksum", 0, "udp.checksum",
                     "the UDP checksum is neither 0 nor the right sum. Linux drops those, and does "
                     "not say whose they were",
                     "Send 0, as adapters do; or sum through the ICRC. tcpdump shows such packets",
                     rules::Severity::kFault, count});
    }
    return dropped;
  }
  void forget_dropped(const Gid& peer) override { log_.forget(peer); }
  void note_dropped(const Gid& peer, const rules::Finding& why) override {
    log_.of(peer).fault(why);
  }
  void watch_dropped(const Watcher& watcher) override { watcher_ = watcher; }

 private:
  Result<Path> find_route(const Gid& remote) override {
    return ip_route(port_.gid.is_zero() ? std::nullopt : std::optional{port_.gid}, remote);
  }

  Result<> send_from_source(const mad::Packet& packet) {
    const Path& path = packet.path;
    if (const auto error = varied_ ? varied_->send(packet, scope_of(path)) : std::nullopt) {
      if (*error == 0 || is_network_loss(*error)) return {};
      return text::system_error(fmt::format("cannot send to {}", path.remote_gid), *error);
    }
    if (path.local_gid.is_ipv4() != path.remote_gid.is_ipv4() ||
        !outbox_.add(packet, scope_of(path))) {
      return text::invalid_argument(
          fmt::format("a packet from {} to {} cannot be encoded", path.local_gid, path.remote_gid));
    }
    if (holding_ && !outbox_.is_full()) return {};
    const int error = flush();
    if (holding_ || error == 0) return {};
    refused_ = 0;
    const std::size_t size =
        mad::link_headers_size(kLink, path) + mad::encoded_size(packet) + mad::kIcrcSize;
    return text::system_error(
        fmt::format("cannot send {} bytes to {}", size, path.remote_gid), error,
        error == EMSGSIZE ? "Lower PathOptions::mtu, or raise the interface's MTU" : "");
  }

  // Zero, or the errno of the last packet that was refused rather than lost.
  int flush() {
    int refusal = 0;
    for (const int error : outbox_.flush(socket_.descriptor())) {
      ++(is_congestion(error) ? drops_.queue_full : drops_.undeliverable);
      if (is_network_loss(error)) continue;
      ++refused_;
      refusal = error;
    }
    return refusal;
  }

  // Puts the IP and UDP headers back, since the ICRC covers them. The identification is a guess,
  // which saves work when it is right.
  static Bytes with_headers(const UdpSocket::Arrival& arrival) {
    const MutableBytes bytes =
        arrival.bytes.subspan(UdpSocket::kHeadroom - mad::link_headers_size(kLink, arrival.path));
    Path path = arrival.path.reversed();
    path.hop_limit = kRoceHopLimit;
    const mad::Framing framing{.link = kLink,
                               .udp_source_port = arrival.source_port,
                               .ipv4_identification = arrival.place};
    return mad::encode_link_headers(framing, path, bytes) ? bytes : Bytes{};
  }

  bool admit(const UdpSocket::Arrival& arrival, mad::Frame& frame) {
    const Bytes bytes = arrival.usable ? with_headers(arrival) : Bytes{};
    if (bytes.size() % 4 != 0 || !mad::decode_frame(kLink, bytes, frame) ||
        frame.packet.payload.size() >
            mad::kMaxPayload) {  // NOLINT(bugprone-branch-clone): order counts.
      ++drops_.malformed;
    } else if (!icrc_can_be_right(frame)) {
      ++drops_.bad_crc;
    } else if (!mad::can_talk(frame.packet.bth.pkey, kDefaultPKey)) {
      ++drops_.wrong_pkey;
    } else if (frame.packet.bth.version == 0) {
      if (needs_scope(arrival.path)) remember_scope(arrival.path, arrival.interface);
      note_what_others_will_drop(frame.packet);
      return true;
    } else {
      ++drops_.malformed;
    }
    if (!bytes.empty()) explain_drop(arrival.path, bytes);
    return false;
  }

  void note_what_others_will_drop(const mad::Packet& packet) {
    rules::Findings found;
    if (rules::check_packet(packet, 0, found) == rules::Fate::kDropped) {
      note_dropped(packet.path.remote_gid, found.findings.front());
    }
  }

  void explain_drop(const Path& path, Bytes bytes) {
    std::vector<std::uint8_t> storage;
    const std::optional<mad::Frame> frame = rules::salvage(kLink, bytes, storage);
    const bool is_whole =
        frame && bytes.size() % 4 == 0 && frame->packet.payload.size() <= mad::kMaxPayload;
    const bool icrc_is_right = is_whole && icrc_can_be_right(*frame);
    rules::explain_drop(frame, !is_whole || icrc_is_right, bytes.size(), log_.of(path.remote_gid));
    if (!watcher_) return;
    // With our guess at its identification, an ICRC that was right would look wrong.
    std::vector<std::uint8_t> shown{bytes.begin(), bytes.end()};
    if (icrc_is_right) restore_identification(shown);
    watcher_(path, shown);
  }

  void take_strays() {
    mad::Octets<UdpSocket::kHeadroom + mad::kMaxFrameSize> storage;
    for (int count = 0; count < kMostDropsPerCall; ++count) {
      MutableBytes datagram = MutableBytes{storage}.subspan(UdpSocket::kHeadroom);
      const std::optional<Gid> peer = varied_->take_stray(datagram);
      if (!peer) return;
      ++drops_.malformed;
      note_dropped(*peer, rules::wrong_udp_port(0, varied_->source_port()));
      const auto route = route_to(*peer);
      if (!watcher_ || !route) continue;
      const MutableBytes frame =
          MutableBytes{storage}
              .first(UdpSocket::kHeadroom + datagram.size())
              .subspan(UdpSocket::kHeadroom - mad::link_headers_size(kLink, *route));
      if (!mad::encode_link_headers({kLink}, route->reversed(), frame)) continue;
      mad::write_bits(datagram.data() - mad::UdpHeader::kSize, mad::at(2), 16,
                      varied_->source_port());
      restore_identification(frame);
      watcher_(*route, frame);
    }
  }

  // The link on which the peer was last heard, or else the one that has our address.
  unsigned scope_of(const Path& path) {
    if (!needs_scope(path)) return 0;
    const auto known = scopes_.find({path.local_gid, path.remote_gid});
    if (known != scopes_.end()) return known->second;
    const auto local = find_local_address(path.local_gid);
    if (local) remember_scope(path, local->index);
    return local ? local->index : 0;
  }

  void remember_scope(const Path& path, unsigned interface) {
    if (scopes_.size() >= kMostScopes) scopes_.clear();
    scopes_[{path.local_gid, path.remote_gid}] = interface;
  }

  UdpSocket socket_;
  Outbox outbox_;
  PortInfo port_;
  Drops drops_;
  DropLog log_;
  std::uint64_t old_bad_checksums_ = bad_udp_checksums();
  Watcher watcher_;
  std::optional<VariedSender> varied_;
  bool holding_ = false;
  std::size_t refused_ = 0;  // Of the packets that were held.
  std::map<std::pair<Gid, Gid>, unsigned> scopes_;
};

}  // namespace

Result<std::unique_ptr<Transport>> open_udp(const UdpOptions& options) {
  std::optional<LocalAddress> local;
  if (options.bind && !options.bind->is_zero() && *options.bind != Gid::from_ipv4(INADDR_ANY)) {
    local = find_local_address(*options.bind);
    if (!local) return not_local(*options.bind);
  }
  auto socket = UdpSocket::open(local);
  if (!socket) return socket.error();
  return std::unique_ptr<Transport>{std::make_unique<Udp>(std::move(*socket), local)};
}

}  // namespace fpgacm::transport
