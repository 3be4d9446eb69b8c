// The engine's connections, found by key in constant time and by deadline in logarithmic time.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <span>

#include "cm/types.hpp"
#include "mad/cm_messages.hpp"

namespace fpgacm::cm {

/// One connection. It keeps its REQ and REP, from which all else that it sends is derived.
struct Slot {
  State state = State::kIdle;
  Role role = Role::kActive;
  Cause closing = Cause::kNone;  ///< Why our DREQ was sent.
  bool knows_peer = false;       ///< `remote_id` is set. Some devices do use ID 0.
  bool met_stale = false;        ///< An earlier attempt drew REJ 10.
  bool persist = false;
  bool falls_back_to_af_ib = false;
  bool mra_sent = false;
  bool mra_received = false;
  std::uint8_t retries_left = 0;
  std::uint8_t recoveries_left = 0;
  std::uint8_t min_rnr_timer = 0;
  std::uint8_t retry_count = 0;  ///< The active side's own, which an XRC REQ does not carry.
  std::uint32_t generation = 0;
  CommId local_id;
  CommId remote_id;
  std::uint64_t tid = 0;  ///< The REQ's.
  Duration interval{};    ///< Between sends, before any MRA.
  Duration wait{};        ///< Between sends, now.
  Time deadline = kNever;

  Path data_path;
  std::optional<Path> alternate;
  std::optional<Path> proposed;  ///< In a LAP that has no answer yet.
  std::uint64_t lap_tid = 0;
  Path cm_path;
  Qpn cm_qp = mad::kManagementQp;
  QKey cm_qkey = mad::kManagementQKey;

  mad::Req req;
  mad::Rep rep;
};

enum class Index : std::uint8_t {
  kLocalId,    ///< Our communication ID.
  kRemoteId,   ///< The peer's CA GUID and communication ID: finds a repeated REQ.
  kRemoteQpn,  ///< The peer's CA GUID and QPN: finds a stale connection.
};

struct Key {
  Guid owner;
  std::uint32_t number = 0;

  friend constexpr bool operator==(Key, Key) = default;
};

/// The table's bookkeeping for one slot. It is apart from `Slot` so that searches stay in cache.
struct Links {
  static constexpr std::uint32_t kNone = ~std::uint32_t{0};

  /// Several a slot, so that most are empty and a search seldom waits for memory twice.
  static constexpr std::uint32_t kBuckets = 4;

  struct Chain {
    /// The first slot of each bucket that is kept at this position.
    std::array<std::uint32_t, kBuckets> buckets{kNone, kNone, kNone, kNone};
    bool filed = false;
    std::uint32_t next = kNone;
    std::uint32_t hash = 0;
  };

  std::array<Chain, 3> chains;
  Time due = kNever;                    ///< Of the heap's entry at this position.
  std::uint32_t heap_slot = kNone;      ///< The heap's entry at this position.
  std::uint32_t heap_position = kNone;  ///< Of this slot.
  std::uint32_t next_free = kNone;
};

class Table {
 public:
  /// `salt` keeps a peer from choosing keys that all fall into one bucket.
  Table(std::span<Slot> slots, std::span<Links> links, std::uint32_t salt);

  /// Null when all are in use.
  Slot* allocate();
  void release(Slot& slot);
  [[nodiscard]] std::size_t in_use() const { return in_use_; }

  [[nodiscard]] Handle handle_of(const Slot& slot) const {
    return {index_of(slot), slot.generation};
  }
  [[nodiscard]] Slot* find(Handle handle) const;

  /// Files the slot under the key that it has now, in place of any earlier one.
  void insert(Index index, Slot& slot);
  void erase(Index index, Slot& slot);
  [[nodiscard]] Slot* find(Index index, Key key) const;
  /// Starts to load the key's bucket. A large table is not in the cache, and loads can overlap.
  void prefetch(Index index, Key key) const;

  /// `kNever` stops the slot's timer.
  void set_timer(Slot& slot, Time due);
  [[nodiscard]] Time next_due() const { return timers_ == 0 ? kNever : links_[0].due; }
  /// The slot whose timer is earliest, with that timer stopped; null if none is due.
  Slot* pop_due(Time now);

 private:
  [[nodiscard]] std::uint32_t index_of(const Slot& slot) const {
    return static_cast<std::uint32_t>(&slot - slots_.data());
  }
  [[nodiscard]] Links::Chain& chain(Index index, std::uint32_t position) const {
    return links_[position].chains[static_cast<std::size_t>(index)];
  }
  [[nodiscard]] std::uint32_t hash_of(Key key) const;
  [[nodiscard]] std::uint32_t& bucket(Index index, std::uint32_t hash) const;
  void place(std::uint32_t position, std::uint32_t slot, Time due);
  void settle(std::uint32_t position, std::uint32_t slot, Time due);

  std::span<Slot> slots_;
  std::span<Links> links_;
  std::uint32_t salt_;
  std::uint32_t first_free_ = Links::kNone;
  std::uint32_t in_use_ = 0;
  std::uint32_t timers_ = 0;
};

constexpr bool awaits_apr(const Slot& slot) {
  return slot.state == State::kEstablished && slot.role == Role::kActive && slot.proposed;
}

/// What the peer calls itself and its queue pair. Meaningful once `knows_peer` is set.
Guid remote_guid(const Slot& slot);
Qpn remote_qpn(const Slot& slot);
Qpn local_qpn(const Slot& slot);

}  // namespace fpgacm::cm
