// Streams that end at a random moment, by each cause. Success is reported only if the reader got
// what was sent; otherwise each missing byte lies in a reported gap, or after a reported end.
#include <gtest/gtest.h>

#include <algorithm>
#include <chrono>
#include <cstdint>
#include <exception>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <tuple>

#include "host/api/access.hpp"
#include "robustness/setting.hpp"
#include "robustness/stream_boards.hpp"
#include "robustness/stream_reader.hpp"
#include "text/format.hpp"

namespace fpgacm::test {
namespace {

using namespace std::chrono_literals;

enum class Outcome : std::uint8_t { kWhole, kGapsAllowed, kFailed, kAbandoned };

EmbeddedFabric seeded_fabric(std::uint64_t seed) {
  EmbeddedFabric embedded;
  host::Access::seed(embedded, seed);
  return embedded;
}

class StreamRun {
 public:
  explicit StreamRun(std::uint64_t seed) : dice_(seed), embedded_(seeded_fabric(seed)) {}

  Outcome run() {
    constexpr unsigned kMostSteps = 3000;
    for (unsigned step = 0; stream_ && !reader_.verdict; ++step) {
      insist(step < kMostSteps, "the stream does not end");
      take_step();
    }
    fabric_.run_for(dice_.pick<Duration>({0ms, 400ms}));  // Late frames must not touch kept chunks.
    reader_.keep_at_most(0);
    if (!stream_) return Outcome::kAbandoned;
    check_counts();
    if (!*reader_.verdict) {
      insist(!must_succeed(), reader_.verdict->error().cause.c_str());
      return Outcome::kFailed;
    }
    check_success();
    return reader_.gaps + reader_.breaks == 0 ? Outcome::kWhole : Outcome::kGapsAllowed;
  }

  [[nodiscard]] const StreamPlan& plan() const { return plan_; }
  [[nodiscard]] Time now() const { return fabric_.now(); }
  [[nodiscard]] const CheckingReader& reader() const { return reader_; }

 private:
  /// This many steps after the plan's moment, the source ends and the reader catches up.
  static constexpr unsigned kAftermath = 25;

  void take_step() {
    const bool is_late = step_ > plan_.moment + kAftermath;
    if (board_) board_->step(is_late || (plan_.ending == Ending::kOwnEnd && step_ >= plan_.moment));
    if (board_ && fabric_.now() < stopped_at_) dropped_by_stop_ = board_->dropped();
    if (is_late || step_ < plan_.stalls_from.value_or(step_ + 1)) read(is_late);
    if (reader_.verdict) return;
    const Duration longest = is_late ? 200ms : dice_.pick<Duration>({0us, 10us, 3ms, 10ms, 100ms});
    pass(longest * dice_.below(100) / 100);
    // The steps count from the connection, but for a user who does not wait for it.
    const bool is_impatient = plan_.moment == 0 && plan_.ending == Ending::kStop;
    if (connected_at_ == kNever && !is_impatient) return;
    if (step_ == plan_.black_hole_moment) wire_.has_black_hole = true;
    if (step_ == plan_.moment) {
      if (plan_.meets_a_report) await_report();
      end_it();
    }
    if (step_ == plan_.mend_moment) wire_.is_cut = false;
    if (stream_ && (step_ == plan_.stop_moment || needs_a_stop())) stop();
    ++step_;
  }

  void read(bool is_late) {
    for (unsigned i = 0; i < plan_.reads_a_step && !reader_.verdict; ++i) {
      if (reader_.read(*stream_)) continue;
      if (!reader_.verdict && (is_late || dice_.one_in(8))) reader_.keep_at_most(0);
      return;
    }
  }

  void pass(Duration span) {
    const Time until = fabric_.now() + span;
    if (connected_at_ == kNever &&
        fabric_.run_until([&] { return stream_->status().connections > 0; }, until)) {
      connected_at_ = fabric_.now();
      if (plan_.options.duration) {
        stopped_at_ = std::min(stopped_at_, connected_at_ + *plan_.options.duration);
      }
    }
    fabric_.run_for(until - fabric_.now());
  }

  void await_report() {
    const std::uint64_t before = wire_.reports;
    board_->step(/*may_end=*/false);
    fabric_.run_until([&] { return wire_.reports > before; }, fabric_.now() + 300ms);
  }

  void end_it() {
    switch (plan_.ending) {
      case Ending::kOwnEnd:
      case Ending::kDuration:
      case Ending::kMaxBytes: return;
      case Ending::kStop: return stop();
      case Ending::kClose:
        stopped_at_ = fabric_.now();
        return static_cast<void>(stream_->close());  // It tells of the goodbye, not of the data.
      case Ending::kDisconnect: return board_->disconnect();
      case Ending::kDeath: return cut_the_power();
      case Ending::kReboot:
        cut_the_power();
        board_ = boot_board(embedded_, plan_, dice_);
        wire_.is_cut = false;
        return;
      case Ending::kCutCable: wire_.is_cut = true; return;
      case Ending::kDestroy: return stream_.reset();
    }
  }

  void cut_the_power() {
    wire_.is_cut = true;
    board_.reset();
  }

  void stop() {
    stopped_at_ = std::min(stopped_at_, fabric_.now());
    stream_->stop();
  }

  [[nodiscard]] bool is_mute_on_uc() const { return plan_.flow == Flow::kUc && !plan_.has_flags(); }

  /// Any other stream must end by itself.
  [[nodiscard]] bool needs_a_stop() const {
    const bool may_wait =
        plan_.options.reconnect || (is_mute_on_uc() && !plan_.options.connect.qp.liveness);
    return may_wait && step_ == plan_.moment + 8 * kAftermath;
  }

  void check_counts() const {
    const StreamStatus status = stream_->status();
    insist(reader_.agrees_on_overruns(), "give_back and the gaps disagree on what was overwritten");
    insist(std::tie(status.bytes, status.lost_bytes, status.gaps, status.breaks) ==
               std::tie(reader_.bytes, reader_.lost_bytes, reader_.gaps, reader_.breaks),
           "the status disagrees with what the reader was told");
  }

  void check_success() {
    insist(plan_.options.allow_gaps || reader_.gaps + reader_.breaks == 0, "success, with gaps");
    if (reader_.has_had_enough) return;
    const bool was_stopped = stopped_at_ <= fabric_.now();
    insist(reader_.breaks < stream_->status().connections, "success, though the board was lost");
    const Sent& sent = wire_.sent_to(stream_->info().value().qp.qp_num);
    if (sent.has_ended && reader_.reached() == sent.offset) {
      return insist(sent.offset == plan_.length, "the board ended its stream at the wrong length");
    }
    insist(was_stopped, "success, short of the stream's end and with no stop");
    insist(stream_->status().size.value_or(reader_.reached()) == reader_.reached(),
           "success, short of the length that was announced");
    insist(reader_.reached() >= sent.offset_at(vouched_until(sent)),
           "success, though bytes that were sent before the stop are unaccounted for");
    insist(reader_.lost_in_connection() >= dropped_by_stop_,
           "success, though bytes that were dropped before the stop are in no gap");
    // With no flags on UC, a chunk that was already on its way looks the same as a new one.
    insist(is_mute_on_uc() ? sent.last_arrival >= stopped_at_ : sent.last_departure > stopped_at_,
           "success, though the board was dead at the stop");
  }

  // A board with no flags cannot say how far it has got. On RC its ACK overtakes data that it must
  // send again, and on UC its next chunk may have others behind it.
  [[nodiscard]] Time vouched_until(const Sent& sent) const {
    if (plan_.has_flags()) return stopped_at_;
    const Time in_order_until = is_mute_on_uc() ? stopped_at_ - plan_.latency : stopped_at_;
    return std::min(in_order_until, sent.first_harm - 1ns);
  }

  /// A receiver that always failed would break no other rule.
  [[nodiscard]] bool must_succeed() const {
    if (!plan_.spares_the_wire() || !plan_.spares_the_board()) return false;
    if (reader_.gaps > 0 && !plan_.options.allow_gaps) return false;
    if (reader_.bytes == 0) return false;
    if (stopped_at_ == kNever) return true;
    if (stream_->status().size > reader_.reached()) return false;
    // A board that goes on after a stop may write over its last chunks, and their lengths with
    // them.
    return !is_mute_on_uc() &&
           reader_.verdict->error().cause.find("overwritten") == std::string::npos;
  }

  Dice dice_;
  const StreamPlan plan_{dice_};
  EmbeddedFabric embedded_;
  fabric::Fabric& fabric_ = host::Access::fabric(embedded_);
  StreamWire wire_{fabric_, plan_, dice_};
  Host pc_ = must(embedded_.add_host(Guid{0x0002c90300000010}));
  std::unique_ptr<StreamBoard> board_ = boot_board(embedded_, plan_, dice_);
  std::optional<Stream> stream_ = must(pc_.start_receive(kStreamBoard, plan_.options));
  CheckingReader reader_{plan_, wire_, dice_};
  unsigned step_ = 0;
  Time connected_at_ = kNever;
  Time stopped_at_ = kNever;
  std::uint64_t dropped_by_stop_ = 0;
};

template <typename Names, typename Choice>
std::string name_of(const Names& names, Choice choice) {
  return names.at(static_cast<std::size_t>(choice));
}

using Tally = std::map<std::string, std::map<Outcome, std::uint64_t>>;

void expect_each_outcome(Tally& tally) {
  EXPECT_EQ(tally.size(), kEndingNames.size() + kFlowNames.size() * kSenderNames.size());
  fmt::print("{:20} {:>8} {:>8} {:>8} {:>9}\n", "", "whole", "gaps", "failed", "abandoned");
  for (auto& [name, counts] : tally) {
    fmt::print("{:20} {:8} {:8} {:8} {:9}\n", name, counts[Outcome::kWhole],
               counts[Outcome::kGapsAllowed], counts[Outcome::kFailed],
               counts[Outcome::kAbandoned]);
    EXPECT_GT(counts[name == "destroy" ? Outcome::kAbandoned : Outcome::kFailed], 0U) << name;
  }
  for (const char* name : {"own end", "stop", "close", "duration", "max_bytes"}) {
    EXPECT_GT(tally[name][Outcome::kWhole], 0U) << name;
    EXPECT_GT(tally[name][Outcome::kGapsAllowed], 0U) << name;
  }
}

TEST(StreamSimulation, SucceedsOnlyIfTheReaderGotWhatWasSent) {
  const std::uint64_t first = setting("FPGACM_SIM_SEED", 1);
  const std::uint64_t runs = setting("FPGACM_SIM_STREAMS", 400);
  Tally tally;
  std::uint64_t bytes = 0;
  for (std::uint64_t seed = first; seed < first + runs; ++seed) {
    StreamRun run{seed};
    const std::string ending = name_of(kEndingNames, run.plan().ending);
    const std::string kind =
        name_of(kFlowNames, run.plan().flow) + ", " + name_of(kSenderNames, run.plan().sender);
    try {
      const Outcome outcome = run.run();
      ++tally[ending][outcome];
      ++tally[kind][outcome];
      bytes += run.reader().bytes;
    } catch (const std::exception& fault) {
      ADD_FAILURE() << kind << ", " << ending << ": " << fault.what()
                    << ". FPGACM_SIM_SEED=" << seed;
    }
  }
  fmt::print("{} streams, {} bytes verified\n", runs, bytes);
  if (runs >= 400) expect_each_outcome(tally);
}

TEST(StreamSimulation, ASeedRepeatsItsRun) {
  const auto run_of = [](std::uint64_t seed) {
    StreamRun run{seed};
    const Outcome outcome = run.run();
    return std::tuple{outcome, run.reader().bytes, run.now()};
  };
  for (std::uint64_t seed = 1; seed <= 20; ++seed) EXPECT_EQ(run_of(seed), run_of(seed)) << seed;
}

}  // namespace
}  // namespace fpgacm::test
