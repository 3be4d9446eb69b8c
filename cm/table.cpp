#include "cm/table.hpp"

#include <algorithm>
#include <utility>

#include "mad/qp_rules.hpp"
#include "mad/random.hpp"

namespace fpgacm::cm {
namespace {

constexpr std::uint32_t kNone = Links::kNone;

Qpn passive_qpn(const Slot& slot) {
  return mad::qpn_of(slot.rep, mad::qp_type_of(slot.req).value_or(QpType::kRc));
}

Key key_of(Index index, const Slot& slot) {
  if (index == Index::kLocalId) return {Guid{}, slot.local_id.value};
  if (index == Index::kRemoteId) return {remote_guid(slot), slot.remote_id.value};
  return {remote_guid(slot), remote_qpn(slot).value};
}

}  // namespace

Guid remote_guid(const Slot& slot) {
  return slot.role == Role::kActive ? slot.rep.local_ca_guid : slot.req.local_ca_guid;
}

Qpn remote_qpn(const Slot& slot) {
  return slot.role == Role::kActive ? passive_qpn(slot) : slot.req.local_qpn;
}

Qpn local_qpn(const Slot& slot) {
  return slot.role == Role::kActive ? slot.req.local_qpn : passive_qpn(slot);
}

Table::Table(std::span<Slot> slots, std::span<Links> links, std::uint32_t salt)
    : slots_(slots.first(std::min(slots.size(), links.size()))), links_(links), salt_(salt) {
  for (auto i = static_cast<std::uint32_t>(slots_.size()); i-- > 0;) {
    slots_[i] = Slot{};
    links_[i] = Links{.next_free = first_free_};
    first_free_ = i;
  }
}

Slot* Table::allocate() {
  if (first_free_ == kNone) return nullptr;
  Slot& slot = slots_[first_free_];
  first_free_ = links_[first_free_].next_free;
  ++in_use_;
  slot = Slot{.generation = slot.generation + 1};
  return &slot;
}

void Table::release(Slot& slot) {
  for (const Index index : {Index::kLocalId, Index::kRemoteId, Index::kRemoteQpn}) {
    erase(index, slot);
  }
  set_timer(slot, kNever);
  slot.state = State::kIdle;
  links_[index_of(slot)].next_free = first_free_;
  first_free_ = index_of(slot);
  --in_use_;
}

Slot* Table::find(Handle handle) const {
  if (handle.index >= slots_.size()) return nullptr;
  Slot& slot = slots_[handle.index];
  return slot.generation == handle.generation && slot.state != State::kIdle ? &slot : nullptr;
}

std::uint32_t Table::hash_of(Key key) const {
  const auto high = static_cast<std::uint32_t>(key.owner.value >> 32U);
  const auto low = static_cast<std::uint32_t>(key.owner.value);
  return mad::mix(mad::mix(mad::mix(salt_ ^ high) ^ low) ^ key.number);
}

std::uint32_t& Table::bucket(Index index, std::uint32_t hash) const {
  const auto position = static_cast<std::uint32_t>(std::uint64_t{hash} * slots_.size() >> 32U);
  return chain(index, position).buckets[hash % Links::kBuckets];
}

void Table::insert(Index index, Slot& slot) {
  erase(index, slot);
  Links::Chain& own = chain(index, index_of(slot));
  own.hash = hash_of(key_of(index, slot));
  own.next = std::exchange(bucket(index, own.hash), index_of(slot));
  own.filed = true;
}

void Table::erase(Index index, Slot& slot) {
  Links::Chain& own = chain(index, index_of(slot));
  if (!std::exchange(own.filed, false)) return;
  std::uint32_t* link = &bucket(index, own.hash);
  while (*link != index_of(slot)) link = &chain(index, *link).next;
  *link = own.next;
}

Slot* Table::find(Index index, Key key) const {
  if (slots_.empty()) return nullptr;
  const std::uint32_t hash = hash_of(key);
  for (auto i = bucket(index, hash); i != kNone; i = chain(index, i).next) {
    if (chain(index, i).hash == hash && key_of(index, slots_[i]) == key) return &slots_[i];
  }
  return nullptr;
}

void Table::prefetch(Index index, Key key) const {
  if (!slots_.empty()) __builtin_prefetch(&bucket(index, hash_of(key)));
}

void Table::place(std::uint32_t position, std::uint32_t slot, Time due) {
  links_[position].heap_slot = slot;
  links_[position].due = due;
  links_[slot].heap_position = position;
}

// Moves a hole at `position` up or down the binary heap to where `due` belongs, and fills it.
void Table::settle(std::uint32_t position, std::uint32_t slot, Time due) {
  const auto fill_from = [&](std::uint32_t other) {
    place(position, links_[other].heap_slot, links_[other].due);
    position = other;
  };
  while (position > 0 && due < links_[(position - 1) / 2].due) fill_from((position - 1) / 2);
  for (std::uint32_t child = 2 * position + 1; child < timers_; child = 2 * position + 1) {
    if (child + 1 < timers_ && links_[child + 1].due < links_[child].due) ++child;
    if (due <= links_[child].due) break;
    fill_from(child);
  }
  place(position, slot, due);
}

void Table::set_timer(Slot& slot, Time due) {
  const std::uint32_t position = links_[index_of(slot)].heap_position;
  if (due != kNever) {
    settle(position == kNone ? timers_++ : position, index_of(slot), due);
  } else if (position != kNone) {
    links_[index_of(slot)].heap_position = kNone;
    if (position != --timers_) settle(position, links_[timers_].heap_slot, links_[timers_].due);
  }
}

Slot* Table::pop_due(Time now) {
  if (timers_ == 0 || now < links_[0].due) return nullptr;
  Slot& slot = slots_[links_[0].heap_slot];
  set_timer(slot, kNever);
  return &slot;
}

}  // namespace fpgacm::cm
