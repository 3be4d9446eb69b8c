#include "port/udp/icrc_filter.hpp"

#include <algorithm>
#include <bit>
#include <chrono>
#include <cstring>
#include <utility>
#include <vector>

namespace fpgacm::port {
namespace {

using namespace std::chrono_literals;
constexpr auto kRelaxed = std::memory_order_relaxed;

// IDs from `first` on, around the wrap.
struct IdRange {
  IpId first;
  std::uint32_t size = 1;

  [[nodiscard]] bool contains(IpId id) const {
    return id.may_fragment == first.may_fragment &&
           static_cast<std::uint16_t>(id.number - first.number) < size;
  }
};

// It reaches back because Linux numbers the segments of each GSO batch from 0 to at most 63.
constexpr IdRange near_flow(IpId last) { return {last - 63, 158}; }
constexpr IdRange near_peer(IpId latest) { return {latest - 15, 64}; }
constexpr IdRange following(IpId held) { return {held, 32}; }
// The other two are 0, and the next ID after a run of damaged packets.
static_assert(near_flow({}).size + near_peer({}).size + following({}).size + 2 <= 256);

constexpr std::uint32_t kMostIdleSkip = 4096;
// After this many damaged packets in a row, we cannot tell how far a peer has counted.
constexpr std::uint32_t kLongestBlindRun = 32;
constexpr Duration kPause = 20ms;
// How long damage makes us wary of a peer.
constexpr Duration kDoubt = 60s;
// After this much silence a peer may have changed its ways, and none of its IDs is ruled out.
constexpr Duration kMemory = 10s;
// This many unexpected IDs in a row, and no damage between them, are not damage.
constexpr unsigned kConvincingStreak = 8;
constexpr std::size_t kMostFlows = 4096;

std::uint32_t ipv4_of(const Gid& gid) {
  std::uint32_t address = 0;
  std::memcpy(&address, &gid.bytes[12], sizeof address);
  return address;
}

std::uint64_t pack(std::uint32_t address, IpId id) {
  return std::uint64_t{address} << 32U | (id.may_fragment ? 3U : 1U) << 16U | id.number;
}

std::optional<IpId> unpack(std::uint64_t latest, std::uint32_t address) {
  if (latest == 0 || latest >> 32U != address) return std::nullopt;
  return IpId{static_cast<std::uint16_t>(latest), (latest >> 17U & 1U) != 0};
}

// Whether an error within one byte of the datagram could have made `id` of one in `range`.
bool is_alias(const UdpDatagram& datagram, IpId id, IdRange range) {
  return std::ranges::any_of(id_aliases(datagram.bytes.size()), [&](const IdAlias& alias) {
    return range.contains(id ^ alias.change);
  });
}

bool is_uc(const UdpDatagram& datagram) {
  return mad::service_of(datagram.opcode()) == mad::Service::kUc;
}

bool has_successor(const UdpDatagram& datagram) {
  using enum mad::Operation;
  const mad::Operation operation = mad::operation_of(datagram.opcode());
  return operation == kSendFirst || operation == kSendMiddle || operation == kWriteFirst ||
         operation == kWriteMiddle || operation == kReadResponseFirst ||
         operation == kReadResponseMiddle;
}

bool has_same_content(const UdpDatagram& a, const UdpDatagram& b) {
  const auto content = [](const UdpDatagram& each) {
    return each.bytes.first(each.bytes.size() - mad::kIcrcSize);
  };
  return std::ranges::equal(content(a), content(b));
}

}  // namespace

// One datagram that names an ID, before its flow and its peer.
class IcrcFilter::Case {
 public:
  Case(const UdpDatagram& datagram, IpId id, Time now, Flow& flow, Peer& peer)
      : datagram_(datagram), id_(id), now_(now), flow_(flow), peer_(peer) {}

  static void note_damage(Peer& peer, Time now) {
    peer.damaged.fetch_add(1, kRelaxed);
    peer.blind_run.fetch_add(1, kRelaxed);
    peer.doubted_until.store(after(now, kDoubt), kRelaxed);
  }

  [[nodiscard]] bool is_routine() const {
    return flow_.passed > 0 && !flow_.held && id_ == flow_.last + flow_.step && missed() == 0;
  }

  void pass(IpId id, bool is_jump) {
    flow_.step = id == flow_.last ? 0 : 1;
    flow_.varies |= flow_.passed > 0 && id != flow_.last;
    flow_.passed = std::min<std::uint8_t>(flow_.passed, 1) + 1;
    flow_.jumps = flow_.jumps << 1U | (is_jump ? 1U : 0U);
    flow_.last = id;
    flow_.heard = now_;
    flow_.damaged = peer_.damaged.load(kRelaxed);
    peer_.blind_run.store(0, kRelaxed);
    peer_.latest.store(pack(ipv4_of(datagram_.source), id), kRelaxed);
    peer_.heard.store(now_, kRelaxed);
  }

  Verdict decide(std::deque<Decided>& decided) {
    if (is_surely_damaged()) {
      note_damage(peer_, now_);
      return Verdict::kWrong;
    }
    const bool is_resend = flow_.held && has_same_content(flow_.held->datagram.get(), datagram_);
    const unsigned streak = flow_.held && !is_resend ? settle_held(decided) : 0;
    flow_.held.reset();
    if (is_expected()) {
      pass(id_, false);
    } else if (is_resend || (flow_.is_random() && keeps_fragment_bit()) || need_not_wait()) {
      pass(id_, !is_idle_skip());
    } else {
      flow_.held = std::make_unique<Held>(
          Held{StoredDatagram{datagram_}, id_, is_suspect(), peer_.damaged.load(kRelaxed), streak});
      return Verdict::kLater;
    }
    if (decided.empty()) return Verdict::kRight;
    decided.push_back({StoredDatagram{datagram_}, true});
    return Verdict::kLater;
  }

 private:
  // Damaged packets since the last that passed, each of which took an ID if the peer counts.
  [[nodiscard]] std::uint32_t missed() const {
    return flow_.is_constant() ? 0 : peer_.damaged.load(kRelaxed) - flow_.damaged;
  }
  [[nodiscard]] IpId next() const { return flow_.last + missed() + 1; }
  [[nodiscard]] std::optional<IpId> peers_latest() const {
    return unpack(peer_.latest.load(kRelaxed), ipv4_of(datagram_.source));
  }
  [[nodiscard]] Duration silence() const {
    return flow_.heard ? now_ - *flow_.heard : Duration::max();
  }
  [[nodiscard]] bool is_blind() const { return peer_.blind_run.load(kRelaxed) > kLongestBlindRun; }
  [[nodiscard]] bool is_doubted() const { return now_ < peer_.doubted_until.load(kRelaxed); }
  [[nodiscard]] bool keeps_fragment_bit() const {
    return id_.may_fragment == flow_.last.may_fragment;
  }
  [[nodiscard]] bool is_alias_of(IdRange range) const { return is_alias(datagram_, id_, range); }
  [[nodiscard]] bool is_likeliest() const { return id_ == flow_.last || id_ == next(); }
  [[nodiscard]] bool is_alias_of_likeliest() const {
    return is_alias_of({flow_.last}) || is_alias_of({next()});
  }

  [[nodiscard]] bool is_surely_damaged() const {
    // Of a new peer we expect what most send: 0, or a count from there.
    const bool has_guess = !flow_.heard || silence() < kMemory;
    return has_guess && !flow_.is_random() && !is_likeliest() && is_alias_of_likeliest() &&
           !is_uc_skip();
  }

  [[nodiscard]] bool is_suspect() const {
    return is_alias_of(near_flow(flow_.last)) || is_alias_of(near_flow(next()));
  }

  [[nodiscard]] bool is_expected() const {
    if (is_likeliest()) return true;
    if (is_blind()) return false;
    const auto latest = peers_latest();
    // Until it is known, the guess is 0 with Don't Fragment or without.
    const IpId last = flow_.heard ? flow_.last : IpId{0, id_.may_fragment};
    return (near_flow(last).contains(id_) || id_ == IpId{0, last.may_fragment} ||
            (latest && near_peer(*latest).contains(id_))) &&
           !is_suspect();
  }

  // Linux skips at most one ID for each tick of its clock, which is a millisecond or more.
  [[nodiscard]] IdRange idle_reach() const {
    const auto ticks = std::min<std::int64_t>(silence() / 1ms, kMostIdleSkip);
    return {flow_.last, static_cast<std::uint32_t>(ticks) + 16};
  }

  [[nodiscard]] bool is_idle_skip() const {
    const auto latest = peers_latest();
    return flow_.heard && idle_reach().contains(id_) && !is_alias_of(idle_reach()) &&
           !(latest && is_alias_of(near_peer(*latest)));
  }

  [[nodiscard]] bool can_have_jumped() const {
    return flow_.passed == 0 || flow_.jumps != 0 || silence() >= kPause ||
           datagram_.qpn() == mad::kManagementQp ||
           mad::is_response(mad::operation_of(datagram_.opcode()));
  }

  [[nodiscard]] std::uint32_t steps_to(IpId id) const {
    return static_cast<std::uint16_t>(id.number - flow_.last.number);
  }

  // Whether idling or the peer's other traffic can have taken its count this far.
  [[nodiscard]] bool is_within_count() const {
    return flow_.heard && !flow_.is_constant() && keeps_fragment_bit() &&
           steps_to(id_) <= kMostIdleSkip + silence() / 1ms;
  }

  // UC sends nothing again, and only in a steady flow is a next packet to be expected.
  [[nodiscard]] bool is_uc_skip() const {
    const bool may_count = flow_.varies || flow_.last.number != 0;
    const bool is_steady = flow_.passed > 0 && (flow_.jumps & 0xffU) == 0 && silence() < kPause;
    return is_uc(datagram_) && may_count && is_within_count() && !is_doubted() && !is_steady;
  }

  // Each ID that is ruled in here delays 15 in 2^16 of the handshakes that may begin at any ID.
  [[nodiscard]] bool is_suspect_datagram() const {
    const auto latest = peers_latest();
    if (latest && *latest != flow_.last) return is_alias_of({*latest, 8});
    return silence() < kMostIdleSkip * 1ms && !idle_reach().contains(id_) && is_suspect();
  }

  [[nodiscard]] bool need_not_wait() const {
    if (has_successor(datagram_)) return false;
    if (is_uc_skip()) return true;
    if (flow_.is_constant() || is_doubted() || !keeps_fragment_bit() || !can_have_jumped() ||
        is_alias_of({flow_.last, flow_.heard ? 8U : 2U})) {
      return false;
    }
    if (is_uc(datagram_)) return !flow_.heard || !is_alias_of({flow_.last, 16});
    if (mad::service_of(datagram_.opcode()) == mad::Service::kUd) return !is_suspect_datagram();
    return is_idle_skip() || id_aliases(datagram_.bytes.size()).empty();
  }

  // What a peer that counts can have sent just ahead of this packet.
  [[nodiscard]] IdRange counted_through() const {
    const std::uint32_t steps = steps_to(id_);
    const std::uint32_t back = std::max(steps <= kMostIdleSkip ? steps : 0U, 63U);
    return {id_ - back, back + 1};
  }

  // Whether the held packet and this one are two real jumps, one after the other.
  [[nodiscard]] bool is_second_jump(const Held& held, unsigned streak) const {
    if (streak == 0 || held.is_suspect || near_flow(flow_.last).contains(id_) ||
        held.id.may_fragment != id_.may_fragment ||
        is_alias(held.datagram.get(), held.id, counted_through())) {
      return false;
    }
    if (flow_.jumps != 0 && !is_blind()) return true;
    return streak >= kConvincingStreak || !(is_doubted() || flow_.is_constant());
  }

  // On UC the held packet stands unless this one speaks against it.
  [[nodiscard]] bool lets_stand(const Held& held) const {
    if (!is_uc(datagram_) || flow_.is_constant() || held.id.may_fragment != id_.may_fragment)
      return false;
    if (is_within_count()) {
      return steps_to(held.id) < steps_to(id_) && !(is_doubted() && held.is_suspect);
    }
    return !is_doubted() && !near_flow(flow_.last).contains(id_) &&
           !is_alias(held.datagram.get(), held.id, {id_ - 4, 5});
  }

  // Returns how many have now been held in a row, with no damage between them.
  unsigned settle_held(std::deque<Decided>& decided) {
    Held& held = *flow_.held;
    const unsigned streak = held.damaged == peer_.damaged.load(kRelaxed) ? held.streak + 1 : 0;
    const bool is_right =
        following(held.id).contains(id_) || lets_stand(held) || is_second_jump(held, streak);
    if (is_right) {
      pass(held.id, true);
    } else {
      note_damage(peer_, now_);
    }
    decided.push_back({std::move(held.datagram), is_right});
    return streak;
  }

  const UdpDatagram& datagram_;
  IpId id_;
  Time now_;
  Flow& flow_;
  Peer& peer_;
};

bool IcrcFilter::Flow::is_random() const { return std::popcount(jumps & 0xffU) >= 6; }

bool IcrcFilter::Flow::holds_uc() const { return held && is_uc(held->datagram.get()); }

IcrcFilter IcrcFilter::sibling() const {
  IcrcFilter other;
  other.peers_ = peers_;
  return other;
}

IcrcFilter::Verdict IcrcFilter::check(const UdpDatagram& datagram, Time now) {
  PseudoHeader header{datagram.source, datagram.destination, datagram.source_port, {}};
  if (!is_ipv4(datagram.source)) {
    return solve_for_id(header, datagram.bytes) ? Verdict::kRight : Verdict::kWrong;
  }
  const FlowKey key{ipv4_of(datagram.source), ipv4_of(datagram.destination), datagram.qpn().value,
                    mad::is_response(mad::operation_of(datagram.opcode()))};
  Peer& peer = (*peers_)[static_cast<std::uint8_t>(datagram.source.bytes[15] +
                                                   31 * datagram.source.bytes[14])];
  Flow* flow = find(key);
  if (flow != nullptr) header.id = flow->last + flow->step;
  const std::optional<IpId> id = solve_for_id(header, datagram.bytes);
  if (!id) {
    Case::note_damage(peer, now);
    return Verdict::kWrong;
  }
  if (flow == nullptr) flow = &add(key, peer);
  Case arrival{datagram, *id, now, *flow, peer};
  if (arrival.is_routine()) {
    arrival.pass(*id, false);
    return Verdict::kRight;
  }
  if (flow->holds_uc()) --held_uc_;
  const Verdict verdict = arrival.decide(decided_);
  if (flow->holds_uc()) ++held_uc_;
  return verdict;
}

IcrcFilter::Decided IcrcFilter::take_decided() {
  Decided first = std::move(decided_.front());
  decided_.pop_front();
  return first;
}

bool IcrcFilter::holds_from(const Gid& peer) const {
  return std::ranges::any_of(flows_, [&](const auto& entry) {
    return entry.second.held && entry.second.held->datagram.get().source == peer;
  });
}

IcrcFilter::Flow* IcrcFilter::find(const FlowKey& key) {
  if (cached_ != nullptr && key == cached_key_) return cached_;
  const auto found = flows_.find(key);
  cached_key_ = key;
  cached_ = found == flows_.end() ? nullptr : &found->second;
  return cached_;
}

IcrcFilter::Flow& IcrcFilter::add(const FlowKey& key, const Peer& peer) {
  if (flows_.size() == kMostFlows) forget_older_flows();
  Flow& flow = flows_[key];
  if (const auto latest = unpack(peer.latest.load(kRelaxed), key.source)) {
    flow.last = *latest;
    flow.heard = peer.heard.load(kRelaxed);
    flow.damaged = peer.damaged.load(kRelaxed);
  }
  return flow;
}

void IcrcFilter::forget_older_flows() {
  std::vector<std::optional<Time>> times;
  times.reserve(flows_.size());
  for (const auto& [key, flow] : flows_) times.push_back(flow.heard);
  const auto median = times.begin() + std::ssize(times) / 2;
  std::ranges::nth_element(times, median);
  for (auto& [key, flow] : flows_) {
    if (flow.heard > *median || !flow.held) continue;
    if (flow.holds_uc()) --held_uc_;
    decided_.push_back({std::move(flow.held->datagram), false});
  }
  std::erase_if(flows_, [&](const auto& entry) { return entry.second.heard <= *median; });
  cached_ = nullptr;
}

}  // namespace fpgacm::port
