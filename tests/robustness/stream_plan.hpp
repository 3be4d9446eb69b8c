// What a seed decides about one simulated stream.
#pragma once

#include <algorithm>
#include <array>
#include <chrono>
#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <optional>
#include <vector>

#include <fpgacm/stream.hpp>

#include "mad/random.hpp"
#include "mad/timing.hpp"

namespace fpgacm::test {

class Dice {
 public:
  explicit Dice(std::uint64_t seed) : random_(seed) {}

  std::uint32_t below(std::uint64_t limit) {
    return static_cast<std::uint32_t>(random_.next() % limit);
  }
  bool one_in(unsigned odds) { return odds != 0 && below(odds) == 0; }
  template <typename T>
  T pick(std::initializer_list<T> choices) {
    return choices.begin()[below(choices.size())];
  }

 private:
  mad::Random random_;
};

/// What every board sends from this offset on. Its period is a prime, so no ring's lap matches it.
inline Bytes content(std::uint64_t offset, std::size_t size) {
  constexpr std::uint32_t kPeriod = 65521;
  constexpr std::size_t kLongest = 1 << 19;
  static const std::vector<std::uint8_t> table = [] {
    std::vector<std::uint8_t> bytes(kPeriod + kLongest);
    for (std::uint32_t i = 0; i < bytes.size(); ++i) {
      bytes[i] = static_cast<std::uint8_t>(mad::mix(i % kPeriod + 1));
    }
    return bytes;
  }();
  return Bytes{table}.subspan(offset % kPeriod, size);
}

enum class Flow : std::uint8_t { kCredits, kFreeRc, kUc };
inline constexpr std::array kFlowNames{"credits", "free RC", "UC"};

enum class Sender : std::uint8_t { kWriter, kDevice, kNoFlags };
inline constexpr std::array kSenderNames{"writer", "device", "no flags"};

enum class Ending : std::uint8_t {
  kOwnEnd,
  kStop,
  kClose,
  kDuration,
  kMaxBytes,
  kDisconnect,
  kDeath,
  kReboot,
  kCutCable,
  kDestroy,
};
inline constexpr std::array kEndingNames{"own end",    "stop",  "close",  "duration",  "max_bytes",
                                         "disconnect", "death", "reboot", "cut cable", "destroy"};

/// Odds are one in so many, or with 0 never. Moments are steps of the run.
struct StreamPlan {
  explicit StreamPlan(Dice& dice) {
    flow = static_cast<Flow>(dice.below(kFlowNames.size()));
    sender = dice.pick(
        {Sender::kWriter, Sender::kWriter, Sender::kDevice, Sender::kNoFlags, Sender::kNoFlags});
    ending = static_cast<Ending>(dice.below(kEndingNames.size()));
    if (dice.one_in(4)) ending = Ending::kStop;  // It has the most ways to go wrong.
    moment = dice.below(dice.pick({8U, 40U}));
    meets_a_report = dice.one_in(2);
    if (ending >= Ending::kDisconnect && dice.one_in(2)) {
      stop_moment = moment + dice.pick({0U, 0U, 1U, 5U});
    }
    if (ending == Ending::kCutCable && dice.one_in(2)) mend_moment = moment + dice.below(20);
    draw_options(dice);
    draw_source(dice);
    draw_wire(dice);
    reads_a_step = dice.pick({1U, 3U, 100U, 100U});
    kept_chunks = dice.pick({0U, 0U, 2U, 40U});
    if (dice.one_in(4)) stalls_from = dice.below(30);
    if (flow == Flow::kCredits && sender == Sender::kWriter && dice.one_in(2)) swamp_ring(dice);
  }

  [[nodiscard]] bool has_flags() const { return sender != Sender::kNoFlags; }
  [[nodiscard]] bool spares_the_board() const { return ending < Ending::kDisconnect; }
  [[nodiscard]] bool spares_the_wire() const {
    return loss_odds == 0 && doubling_odds == 0 && delay_odds == 0 && !black_hole_moment;
  }

  Flow flow{};
  Sender sender{};
  Ending ending{};
  unsigned moment = 0;
  bool meets_a_report = false;          ///< The moment waits a while for one to be on its way.
  std::optional<unsigned> stop_moment;  ///< Just behind a fault of the board's.
  std::optional<unsigned> mend_moment;
  ReceiveOptions options;

  std::uint64_t length = 0;
  bool announces_length = false;
  std::size_t longest_write = 0;
  unsigned pause_odds = 0;
  unsigned skip_odds = 0;

  Duration latency{};
  Duration longest_delay{};
  unsigned loss_odds = 0;
  unsigned doubling_odds = 0;
  unsigned delay_odds = 0;
  std::optional<unsigned> black_hole_moment;

  unsigned reads_a_step = 0;
  unsigned kept_chunks = 0;
  std::optional<unsigned> stalls_from;  ///< Until well after `moment`.

 private:
  void draw_options(Dice& dice) {
    options.slot_size = dice.pick<std::size_t>({256, 512, 2048});
    options.ring_size = std::max<std::size_t>(4096, options.slot_size * (8 + dice.below(12)));
    options.free_running = flow == Flow::kFreeRc;
    options.connect.qp_type = flow == Flow::kUc ? QpType::kUc : QpType::kRc;
    options.connect.path.mtu = dice.pick({Mtu::k256, Mtu::k1024, Mtu::k4096});
    if (dice.one_in(3)) options.connect.qp.liveness = Milliseconds{2000};
    options.reconnect = dice.one_in(3);
    options.allow_gaps = dice.one_in(2);
    if (ending == Ending::kDuration) options.duration = Milliseconds{dice.below(300)};
    if (ending == Ending::kMaxBytes) options.max_bytes = 1 + dice.below(2 * options.ring_size);
  }

  void draw_source(Dice& dice) {
    length = dice.one_in(30) ? 0 : dice.below(5 * options.ring_size);
    announces_length = dice.one_in(3);
    longest_write = dice.pick({std::size_t{9}, options.slot_size, options.ring_size / 2});
    length = std::min<std::uint64_t>(length, 60 * longest_write);
    pause_odds = dice.pick({0U, 2U, 8U});
    skip_odds = dice.pick({0U, 0U, 3U, 10U});
  }

  /// The ending then finds drops that wait behind data with no credit.
  void swamp_ring(Dice& dice) {
    stalls_from = dice.below(3);
    longest_write = options.ring_size / 2;
    length = 60 * longest_write;
    announces_length = false;
    skip_odds = dice.pick({3U, 10U});
  }

  void draw_wire(Dice& dice) {
    latency = std::chrono::microseconds{dice.pick({1, 100, 3000})};
    longest_delay = std::chrono::microseconds{dice.pick({10, 5000, 300'000})};
    if (dice.one_in(3)) return;
    loss_odds = dice.pick({0U, 0U, 6U, 40U});
    doubling_odds = dice.pick({0U, 0U, 4U});
    delay_odds = dice.pick({0U, 0U, 5U, 40U});
    if (dice.one_in(4)) black_hole_moment = dice.below(moment + 2);
  }
};

}  // namespace fpgacm::test
