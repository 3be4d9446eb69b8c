#include "fpga_ref/link/ethernet/neighbours.hpp"

#include <algorithm>

namespace fpgacm::ref {
namespace {

// These two are exponents: 4.096 us x 2^n.
// 268 ms between questions about one address. Hosts wait a second, but an RC sender with the usual
// timeout has given up by then, so one lost answer would end its connection.
constexpr unsigned kAskInterval = 16;
// After 34 s with no word from a neighbour we ask again, and use the old MAC meanwhile.
constexpr unsigned kLifetime = 23;

}  // namespace

Neighbours::Neighbours(std::uint32_t tick_ns)
    : ask_interval_(ticks_of(kAskInterval, tick_ns)), lifetime_(ticks_of(kLifetime, tick_ns)) {}

void Neighbours::learn(const Sighting& sighting) {
  using Weight = Sighting::Weight;
  Entry* entry =
      sighting.weight == Weight::kAdds ? &bring_to_front(sighting.ip) : find(sighting.ip);
  if (entry == nullptr || (sighting.weight == Weight::kFills && entry->mac != mad::Mac{})) return;
  entry->mac = sighting.mac;
  if (sighting.priority) entry->priority = *sighting.priority;
  entry->quiet = lifetime_;
  entry->question = false;
}

std::optional<Neighbours::Hop> Neighbours::use(const Gid& ip, bool on_connection) {
  Entry& entry = bring_to_front(ip);
  if (on_connection && !entry.partner) make_partner(entry);
  const bool known = entry.mac != mad::Mac{};
  if (entry.quiet == 0) {
    entry.question = true;
    entry.quiet = known ? lifetime_ : ask_interval_;
  }
  return known ? std::optional{Hop{entry.mac, entry.priority}} : std::nullopt;
}

std::optional<Gid> Neighbours::poll_question() {
  for (Entry& entry : entries_) {
    if (!entry.question) continue;
    entry.question = false;
    return entry.ip;
  }
  return std::nullopt;
}

bool Neighbours::has_question() const { return std::ranges::any_of(entries_, &Entry::question); }

void Neighbours::tick(Ticks elapsed) {
  for (Entry& entry : entries_) entry.quiet -= std::min(entry.quiet, elapsed);
}

Neighbours::Entry* Neighbours::find(const Gid& ip) {
  const auto found = std::ranges::find(entries_, ip, &Entry::ip);
  return found != entries_.end() ? &*found : nullptr;
}

// Makes the entry if there is none.
Neighbours::Entry& Neighbours::bring_to_front(const Gid& ip) {
  Entry* const found = find(ip);
  const Entry entry = found != nullptr ? *found : Entry{.ip = ip};
  Entry* const gap = found != nullptr ? found : &oldest(/*partner=*/false);
  std::copy_backward(entries_.data(), gap, gap + 1);
  return entries_.front() = entry;
}

Neighbours::Entry& Neighbours::oldest(bool partner) {
  std::size_t place = kCapacity - 1;
  while (place > 0 && entries_[place].partner != partner) --place;
  return entries_[place];
}

void Neighbours::make_partner(Entry& entry) {
  const auto partners = std::ranges::count(entries_, true, &Entry::partner);
  if (static_cast<std::size_t>(partners) == kMaxPartners) oldest(/*partner=*/true).partner = false;
  entry.partner = true;
}

}  // namespace fpgacm::ref
