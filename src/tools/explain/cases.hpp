// The stories that are still being written, and an index to find them by.
#pragma once

#include <array>
#include <compare>
#include <cstddef>
#include <cstdint>
#include <deque>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <set>
#include <unordered_map>
#include <utility>
#include <vector>

#include "tools/explain/evidence.hpp"
#include "tools/explain/story.hpp"
#include "tools/trace/digest.hpp"
#include "tools/trace/links/coverage.hpp"
#include "tools/trace/links/link_events.hpp"
#include "tools/trace/links/neighbours.hpp"

namespace fpgacm::trace {

struct Key {
  /// Each index names one type of Case.
  enum class By : std::uint8_t {
    kActiveId,
    kPassiveId,
    kEnds,
    kCaGuid,
    kCaQpn,
    kAttempt,
    kService,
    kDataToActive,
    kDataToPassive,
    kActiveFirstPsn,
    kPassiveFirstPsn,
    kLookupId,
    kLookupEnds,
    kLatestSearch,
    kDatagramQp,
    kUnnamedQp,
    kRequests,
    kResponses,
    kStrays,
    kSaTid,
    kSaGuid,
  };

  By by{};
  std::uint64_t number = 0;
  Address first;
  Address second;
  std::uint64_t second_number = 0;

  friend auto operator<=>(const Key&, const Key&) = default;
};

/// Its seed differs in each run, so that no trace can be made of keys that collide.
class KeyHash {
 public:
  KeyHash();
  std::size_t operator()(const Key& key) const {
    const std::uint64_t rest = std::uint64_t{key.first.lid.value} << 32U |
                               std::uint64_t{key.second.lid.value} << 8U |
                               static_cast<unsigned>(key.by);
    // Three short chains, which a processor works on at once.
    return digest(digest(seed_, key.first.gid.bytes) + digest(~seed_, key.second.gid.bytes) +
                      digest(digest(seed_, key.second_number), rest),
                  key.number);
  }

 private:
  std::uint64_t seed_;
};

class Cases;

class Case {
 public:
  virtual ~Case() = default;

  /// The trace has no more to say of it: what is still awaited never came.
  virtual void conclude(const Cases& cases) = 0;
  [[nodiscard]] bool is_closed() const { return closed_; }

  Story story;

 private:
  friend class Cases;

  std::uint64_t serial_ = 0;
  bool closed_ = false;
  std::vector<Key> keys_;
};

class Cases {
 public:
  /// Beyond this, the oldest is judged as it stands.
  static constexpr std::size_t kMaxOpen = 16384;
  /// So many that await the answer to a MAD are passed over for younger ones.
  static constexpr std::size_t kMaxSpared = 4096;
  /// A closed case waits for stragglers and retries until one of these is exceeded.
  static constexpr std::size_t kMaxClosed = 256;
  static constexpr std::uint64_t kLingerFrames = 100'000;
  static constexpr Duration kLingerTime = std::chrono::seconds{10};

  /// The size of a cache of the keys that packet after packet asks for.
  static constexpr std::size_t kRecent = 64;

  using Sink = std::function<void(const Story&)>;
  explicit Cases(Sink sink) : sink_(std::move(sink)) {}

  /// Reports and forgets what is due. No other call but `finish` invalidates a Case.
  void advance(const Message& message);
  void finish();

  /// `from` is the side that sent `message`.
  template <class T>
  T& open(const Message& message, Role from) {
    return static_cast<T&>(adopt(std::make_unique<T>(), message, from));
  }
  /// Takes the key from any case that had it. A case may ask for only so many.
  void index(Case& each, const Key& key);
  template <class T>
  [[nodiscard]] T* find(const Key& key) const {
    return static_cast<T*>(look_up(key));
  }
  void close(Case& each);
  /// Numbers a finished story, and gives it to the sink.
  void report(Story& story);

  /// For findings that belong to no case. It is reported last, if it has any.
  Story& other_traffic() { return other_; }
  [[nodiscard]] std::size_t size() const { return cases_.size(); }
  /// How many requests each open case may remember.
  [[nodiscard]] std::size_t share() const;

  /// Of responses that fit no requests. Where there are such, silence may be only a failure to
  /// pair.
  void note_strays(const Address& requester, const Address& responder);
  [[nodiscard]] bool has_strays(const Address& requester, const Address& responder) const {
    return strays_.contains({requester, responder});
  }

  // What the trace as a whole shows.
  Neighbours neighbours;
  LinkEvents link_events;
  Coverage coverage;
  Evidence evidence;

 private:
  struct Closed {
    std::uint64_t serial = 0;
    std::uint64_t frame = 0;
    std::optional<Time> time;
  };

  [[nodiscard]] Case* look_up(const Key& key) const {
    const auto*& recent = recent_[(key.number + 9 * static_cast<std::size_t>(key.by)) % kRecent];
    if (recent != nullptr && recent->first == key) return recent->second;
    const auto found = index_.find(key);
    if (found == index_.end()) return nullptr;
    recent = &*found;
    return found->second;
  }
  Case& adopt(std::unique_ptr<Case> each, const Message& message, Role from);
  [[nodiscard]] bool is_due(const Closed& closed) const;
  std::uint64_t next_to_push_out();
  void push_out(std::uint64_t serial);
  void retire(std::uint64_t serial);

  Sink sink_;
  std::map<std::uint64_t, std::unique_ptr<Case>> cases_;
  std::unordered_map<Key, Case*, KeyHash> index_;
  /// Entries of `index_` by their number, to save hashing.
  mutable std::array<const std::pair<const Key, Case*>*, kRecent> recent_{};
  std::deque<Closed> closed_;
  std::deque<std::uint64_t> spared_;
  std::uint64_t last_considered_ = 0;  ///< For being pushed out.
  std::set<std::pair<Address, Address>> strays_;
  Story other_{.kind = Story::Kind::kOtherTraffic, .subject = "the trace as a whole"};
  std::uint64_t opened_ = 0;
  std::uint64_t reported_ = 0;
  std::uint64_t frame_ = 0;
  std::optional<Time> time_;
};

}  // namespace fpgacm::trace
