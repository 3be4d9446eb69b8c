#include "port/udp/udp.hpp"

#include <algorithm>
#include <bitset>
#include <cerrno>
#include <fstream>
#include <map>
#include <utility>

#include "judge/headers.hpp"
#include "mad/partition.hpp"
#include "mad/qp_rules.hpp"
#include "port/drop_log.hpp"
#include "port/icrc.hpp"
#include "port/real_time.hpp"
#include "port/udp/bad_checksums.hpp"
#include "port/udp/icrc_filter.hpp"
#include "port/udp/inbox.hpp"
#include "port/udp/outbox.hpp"
#include "port/udp/sharing.hpp"
#include "port/udp/varied.hpp"
#include "text/format.hpp"

namespace fpgacm::port {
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
      text::advice("Give {} one of this machine's addresses:{}", OptionId::kBind, choices));
}

// Our socket has that address, so our own CM would answer in the peer's name.
Error peer_is_this_socket(const Gid& peer) {
  return text::invalid_argument(
      fmt::format("{} is an address of this program's own socket, so only it could answer", peer),
      text::advice("Give the board's address. For a peer on this machine, give each side an "
                   "address of its own with {}, such as 127.0.0.1 and 127.0.0.2",
                   OptionId::kBind));
}

Error cannot_listen_everywhere(const Gid& ours) {
  return text::error(ErrorCode::kCmClassTaken,
                     "cannot listen on every address, since UDP port 4791 is taken on some of them",
                     text::advice("Give {} the address to listen on, such as {}", OptionId::kBind,
                                  to_string(ours)));
}

// An address of ours from which to reach a peer that has another of them.
Result<Gid> address_beside(const Gid& peer) {
  const Gid usual = Gid::from_ipv4(INADDR_LOOPBACK);
  if (peer.is_ipv4()) return peer != usual ? usual : Gid::from_ipv4(INADDR_LOOPBACK + 1);
  for (const LocalAddress& local : local_addresses()) {
    const Gid& gid = local.gid;
    if (gid != peer && !gid.is_ipv4() && !gid.is_link_local() && !peer.is_link_local()) return gid;
  }
  return peer_is_this_socket(peer);
}

// Empty for all of them.
Result<std::optional<LocalAddress>> address_to_bind(const UdpOptions& options) {
  std::optional<Gid> gid = options.bind;
  if (gid && (gid->is_zero() || *gid == Gid::from_ipv4(INADDR_ANY))) gid.reset();
  if (!gid && options.towards && find_local_address(*options.towards)) {
    const auto beside = address_beside(*options.towards);
    if (!beside) return beside.error();
    gid = *beside;
  }
  if (!gid) return std::optional<LocalAddress>{};
  auto local = find_local_address(*gid);
  if (!local) return not_local(*gid);
  return local;
}

bool needs_scope(const Path& path) {
  return !is_ipv4(path.remote_gid) &&
         (path.local_gid.is_link_local() || path.remote_gid.is_link_local());
}

// As a decoded frame has it.
void fill_in(Path& path, const UdpDatagram& datagram) {
  path.local_gid = datagram.destination;
  path.remote_gid = datagram.source;
  path.traffic_class = datagram.traffic_class;
  path.hop_limit = mad::kReplyHopLimit;
}

// Puts the IP and UDP headers back. Empty if the datagram is too long for them.
MutableBytes with_headers(const UdpDatagram& datagram, const Path& path) {
  const std::size_t size = mad::link_headers_size(kLink, path);
  const MutableBytes frame{datagram.bytes.data() - size, size + datagram.bytes.size()};
  Path sent = path.reversed();
  sent.hop_limit = kRoceHopLimit;
  return mad::encode_link_headers({kLink, datagram.source_port}, sent, frame) ? frame
                                                                              : MutableBytes{};
}

bool is_congestion(int error) { return error == EAGAIN || error == ENOBUFS; }

// A link can come back, and EPERM is a firewall's drop: to the sender these are loss.
bool is_network_loss(int error) {
  return is_congestion(error) || error == ENETUNREACH || error == EHOSTUNREACH ||
         error == ENETDOWN || error == EPERM;
}

class Udp final : public RealTimeTransport {
 public:
  Udp(std::unique_ptr<GroupSocket> member, PortInfo port, IcrcFilter filter = {})
      : member_(std::move(member)),
        inbox_(member_->socket(), member_->bound()),
        filter_(std::move(filter)),
        outbox_(member_->family()),
        port_(std::move(port)) {
    port_.ids = member_->ids();
    port_.sharers = member_->sharers();
  }

  [[nodiscard]] const PortInfo& port() const override { return port_; }
  [[nodiscard]] int descriptor() const override { return member_->descriptor(); }
  [[nodiscard]] std::vector<int> descriptors() const override { return member_->descriptors(); }

  // A bound port may connect to itself, unless it was opened to reach a peer.
  void expect_peer() { expects_peer_ = true; }

  // It was asked for every address, and has one.
  void narrow() { is_narrowed_ = true; }

  Result<> claim_requests() override {
    return is_narrowed_ ? cannot_listen_everywhere(port_.gid) : member_->claim_requests();
  }

  Result<std::unique_ptr<Transport>> open_data_port(Qpn first_qpn) override {
    auto member = member_->claim(first_qpn);
    if (!member) return member.error();
    auto data_port = std::make_unique<Udp>(std::move(*member), port_, filter_.sibling());
    data_port->scopes_ = scopes_;
    return std::unique_ptr<Transport>{std::move(data_port)};
  }

  Result<> send(const mad::Packet& packet) override {
    if (is_ipv4(packet.path.local_gid) || !packet.path.local_gid.is_zero())
      return send_from_source(packet);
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
    varied_.emplace(member_->family(), wanted);
    return varied_->variety();
  }

  std::optional<mad::Packet> receive() override {
    if (varied_ && varied_->descriptor() >= 0) take_strays();
    std::optional<mad::Packet> packet{blank_};
    for (int tries = 0; tries < kMostDropsPerCall || has_in_hand(); ++tries) {
      if (take_next(*packet)) return packet;
      if (!has_backlog()) break;
    }
    packet.reset();
    return packet;
  }

  [[nodiscard]] bool has_backlog() const override {
    return has_in_hand() || inbox_.was_full() || member_->has_mail();
  }

  bool wait(Time deadline, std::span<const int> others) override {
    if (has_in_hand()) return true;
    if (!varied_ || varied_->descriptor() < 0) return RealTimeTransport::wait(deadline, others);
    std::vector<int> all{others.begin(), others.end()};
    all.push_back(varied_->descriptor());
    return RealTimeTransport::wait(deadline, all);
  }

  [[nodiscard]] Drops drops() const override {
    Drops drops = drops_;
    drops.queue_full += inbox_.overflows() + member_->lost_mail();
    drops.bad_crc += filter_.held_uc();  // Until it is confirmed, since the run may end first.
    return drops;
  }

  [[nodiscard]] judge::Findings dropped_from(const Gid& peer) const override {
    judge::Findings dropped = log_.read(peer);
    if (filter_.holds_from(peer)) {
      dropped.fault({"icrc_unconfirmed", 0, "ipv4.identification",
                     "a packet was held back, since its ICRC shows either damage or a jump in the "
                     "IPv4 identification, and none followed to tell which",
                     "Send identification 0 with Don't Fragment, or use IPv6",
                     judge::Severity::kFault, 0});
    }
    if (!member_->is_first()) return dropped;  // The rest is the whole machine's: say it once.
    if (const std::uint64_t count = bad_udp_checksums() - old_bad_checksums_; count > 0) {
      dropped.fault({"bad_udp_checksum", 0, "udp.checksum",
                     "the UDP checksum is neither 0 nor the right sum. Linux drops those, and does "
                     "not say whose they were",
                     "Send 0, as adapters do; or sum through the ICRC. tcpdump shows such packets",
                     judge::Severity::kFault, count});
    }
    return dropped;
  }
  void forget_dropped(const Gid& peer) override { log_.forget(peer); }
  void note_dropped(const Gid& peer, const judge::Finding& why) override {
    log_.of(peer).fault(why);
  }
  void watch_dropped(const Watcher& watcher) override {
    watcher_ = watcher;
    member_->report_traffic_class(true);  // A capture shows it.
  }

 private:
  Result<Path> find_route(const Gid& remote) override {
    const bool is_ours = !port_.gid.is_zero() && remote == port_.gid
                             ? expects_peer_
                             : !member_->bound() && find_local_address(remote).has_value();
    if (is_ours) return peer_is_this_socket(remote);
    return ip_route(port_.gid.is_zero() ? std::nullopt : std::optional{port_.gid}, remote);
  }

  Result<> send_from_source(const mad::Packet& packet) {
    const Path& path = packet.path;
    if (const auto error = varied_ ? varied_->send(packet, scope_of(path)) : std::nullopt) {
      if (*error == 0 || is_network_loss(*error)) return {};
      return text::system_error(fmt::format("cannot send to {}", path.remote_gid), *error);
    }
    if (is_ipv4(path.local_gid) != is_ipv4(path.remote_gid) ||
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
        error == EMSGSIZE ? text::advice("Lower {}, or raise the interface's MTU", OptionId::kMtu)
                          : "");
  }

  // Zero, or the errno of the last packet that was refused rather than lost.
  int flush() {
    int refusal = 0;
    for (const int error : outbox_.flush(member_->socket())) {
      ++(is_congestion(error) ? drops_.queue_full : drops_.undeliverable);
      if (is_network_loss(error)) continue;
      ++refused_;
      refusal = error;
    }
    return refusal;
  }

  [[nodiscard]] bool has_in_hand() const { return inbox_.has_unread() || filter_.has_decided(); }

  // False if no datagram has come, or the next one is not to be given out now.
  bool take_next(mad::Packet& packet) {
    if (filter_.has_decided()) {
      IcrcFilter::Decided decided = filter_.take_decided();
      stored_ = std::move(decided.datagram);
      return admit(stored_.get(), decided.is_right, packet);
    }
    if (member_->has_mail()) {
      stored_ = member_->take_mail();
      return check(stored_.get(), now(), packet);
    }
    const UdpDatagram* datagram = inbox_.receive();
    if (datagram == nullptr) return false;
    if (datagram->is_packet()) {
      return !member_->forward(*datagram) && check(*datagram, inbox_.time(), packet);
    }
    const std::optional<UdpDatagram> relayed = member_->unwrap(*datagram);
    return relayed ? check(*relayed, inbox_.time(), packet)
                   : drop(*datagram, drops_.malformed, true);
  }

  bool check(const UdpDatagram& datagram, Time time, mad::Packet& packet) {
    if (hears_other_addresses_ && datagram.destination != port_.gid) {
      ++drops_.undeliverable;
      return false;
    }
    const IcrcFilter::Verdict verdict = filter_.check(datagram, time);
    return verdict != IcrcFilter::Verdict::kLater &&
           admit(datagram, verdict == IcrcFilter::Verdict::kRight, packet);
  }

  bool admit(const UdpDatagram& datagram, bool icrc_is_right, mad::Packet& packet) {
    if (!mad::decode_packet(datagram.bytes.first(datagram.bytes.size() - mad::kIcrcSize), packet) ||
        packet.payload.size() > mad::kMaxPayload) {
      return drop(datagram, drops_.malformed, icrc_is_right);
    }
    if (!icrc_is_right) return drop(datagram, drops_.bad_crc, false);
    if (!mad::can_talk(packet.bth.pkey, kDefaultPKey))
      return drop(datagram, drops_.wrong_pkey, true);
    if (packet.bth.version != 0) return drop(datagram, drops_.malformed, true);
    fill_in(packet.path, datagram);
    if (needs_scope(packet.path)) remember_scope(packet.path, datagram.interface);
    note_what_others_will_drop(packet);
    return true;
  }

  void note_what_others_will_drop(const mad::Packet& packet) {
    // Of a connected QP's packet that has come this far, only the opcode and the QPN can be wrong.
    const std::uint8_t opcode = packet.bth.opcode;
    const bool is_data =
        mad::service_of(opcode) != mad::Service::kUd && mad::is_data_qp(packet.bth.destination_qp);
    if (is_data && sound_opcodes_[opcode]) return;
    judge::Findings found;
    if (judge::check_packet(packet, 0, found) == judge::Fate::kDropped) {
      note_dropped(packet.path.remote_gid, found.findings.front());
    } else if (is_data) {
      sound_opcodes_.set(opcode);
    }
  }

  // Counts it, says why in the log, and shows it to the watcher. Returns false.
  bool drop(const UdpDatagram& datagram, std::uint64_t& count, bool icrc_is_right) {
    ++count;
    if (!datagram.usable) return false;
    Path path;
    fill_in(path, datagram);
    const MutableBytes bytes = with_headers(datagram, path);
    if (bytes.empty()) return false;
    // With 0 for its identification, an ICRC that is right would look wrong.
    if (icrc_is_right && datagram.is_packet()) restore_identification(bytes);
    std::vector<std::uint8_t> storage;
    const std::optional<mad::Frame> frame = judge::salvage(kLink, bytes, storage);
    judge::explain_drop(frame, icrc_is_right, bytes.size(), log_.of(path.remote_gid));
    if (watcher_) watcher_(path, bytes);
    return false;
  }

  void take_strays() {
    mad::Octets<UdpDatagram::kHeadroom + mad::kMaxFrameSize> storage;
    for (int count = 0; count < kMostDropsPerCall; ++count) {
      MutableBytes datagram = MutableBytes{storage}.subspan(UdpDatagram::kHeadroom);
      const std::optional<Gid> peer = varied_->take_stray(datagram);
      if (!peer) return;
      ++drops_.malformed;
      note_dropped(*peer, judge::wrong_udp_port(0, varied_->source_port()));
      const auto route = route_to(*peer);
      if (!watcher_ || !route) continue;
      const MutableBytes frame =
          MutableBytes{storage}
              .first(UdpDatagram::kHeadroom + datagram.size())
              .subspan(UdpDatagram::kHeadroom - mad::link_headers_size(kLink, *route));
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

  std::unique_ptr<GroupSocket> member_;
  Inbox inbox_;
  IcrcFilter filter_;
  StoredDatagram stored_;  // What `receive` last gave out, unless that was in the inbox.
  mad::Packet blank_;      // To copy it takes a fraction of the time that GCC takes to clear one.
  Outbox outbox_;
  PortInfo port_;
  bool hears_other_addresses_ = !member_->bound() && !port_.gid.is_zero();
  bool expects_peer_ = false;
  bool is_narrowed_ = false;
  Drops drops_;
  DropLog log_;
  std::uint64_t old_bad_checksums_ = member_->is_first() ? bad_udp_checksums() : 0;
  Watcher watcher_;
  std::optional<VariedSender> varied_;
  std::bitset<256> sound_opcodes_;
  bool holding_ = false;
  std::size_t refused_ = 0;  // Of the packets that were held.
  std::map<std::pair<Gid, Gid>, unsigned> scopes_;
};

}  // namespace

Result<std::unique_ptr<Transport>> open_udp(const UdpOptions& options) {
  const auto local = address_to_bind(options);
  if (!local) return local.error();
  auto socket = options.is_shared ? share_port(*local, options.towards)
                                  : GroupSocket::open(*local, /*is_shared=*/false);
  if (!socket) return socket.error();
  const bool is_narrowed = !*local && (*socket)->bound();
  const PortInfo port = port_on(is_narrowed ? (*socket)->bound() : *local);
  auto udp = std::make_unique<Udp>(std::move(*socket), port);
  if (options.towards || is_narrowed) udp->expect_peer();
  if (is_narrowed) udp->narrow();
  return std::unique_ptr<Transport>{std::move(udp)};
}

}  // namespace fpgacm::port
