#include "rtl/bench/bench.hpp"

#include <algorithm>
#include <numeric>
#include <optional>

#include "rtl/bench/host.hpp"
#include "rtl/bench/network.hpp"
#include "text/format.hpp"

namespace fpgacm::board::bench {
namespace {

constexpr Ps kReset = 50ns, kLongestHandshake = 200us, kLongestDrain = 3ms;

class Bench {
 public:
  Bench(const Board& board, const Scenario& scenario)
      : board_(board), scenario_(scenario), next_foreign_(scenario.foreign_every) {}

  Outcome run() {
    reset();
    host_.connect(now_);
    while (!start_ && now_ < kLongestHandshake) step();
    require(start_.has_value(), "the stream did not begin");
    link_.loss = scenario_.loss;
    // On UC only a later frame tells how many were lost, so the cable heals ahead of the last.
    if (scenario_.type == QpType::kUc) {
      run_until(scenario_.duration * 3 / 4);
      link_.loss = 0;
    }
    run_until(scenario_.duration);
    while (!is_settled() && elapsed() < scenario_.duration + kLongestDrain) step();
    require(is_settled(), "the account does not balance");

    outcome_.made = source_.made;
    outcome_.arrived = host_.ledger.arrived;
    outcome_.reported = host_.ledger.reported;
    outcome_.dropped = circuit_["dropped_at_source"].get();
    outcome_.resent = circuit_["packets_resent"].get();
    outcome_.lost_on_cable = link_.lost;
    outcome_.tail = elapsed() - source_.last_beat;
    return outcome_;
  }

  [[nodiscard]] std::string state() const {
    return fmt::format("{} us into the stream: {} made, {} arrived, {} reported missing",
                       elapsed() / 1us, source_.made, host_.ledger.arrived, host_.ledger.reported);
  }

 private:
  [[nodiscard]] Ps elapsed() const { return start_ ? now_ - *start_ : Ps{}; }
  [[nodiscard]] bool has_source_clock() const { return board_.source_period != Ps{}; }
  [[nodiscard]] bool is_settled() const {
    return source_.is_quiet() && host_.ledger.arrived + host_.ledger.reported == source_.made;
  }

  void reset() {
    circuit_["seed"].set(scenario_.seed);
    circuit_["ca_guid"].set(7);
    circuit_["mtu"].set(static_cast<unsigned>(Mtu::k4096));
    circuit_["mac"].set(kBoardMac);
    circuit_["ip"].set(kBoardIp);
    circuit_["s_rst"].set(1);
    for (; now_ < kReset; now_ += board_.period) {
      s_clk_.set(0);
      circuit_.reset();
      s_clk_.set(1);
      circuit_.clock();
    }
    circuit_["s_rst"].set(0);
    next_source_edge_ = has_source_clock() ? now_ : kNever;
  }

  void run_until(Ps time) {
    while (elapsed() < time) step();
  }

  // One cycle of `clk`, behind those of the source's clock that are due.
  void step() {
    for (; next_source_edge_ <= now_; next_source_edge_ += board_.source_period) step_source();
    const bool has_source = start_ && !has_source_clock();
    time_.set(static_cast<std::uint64_t>(now_ / kTimeUnit));
    link_.drive(now_);
    if (has_source) source_.drive(elapsed());
    circuit_.settle();
    link_.sample(now_);
    if (has_source) source_.sample(elapsed());
    circuit_.clock();

    if (!start_ && starts_) start_ = now_;
    host_.step(now_, elapsed());
    if (elapsed() >= next_foreign_) {
      link_.send_to_board(now_, foreign_frame(foreign_frames_++, board_.vlan));
      next_foreign_ += scenario_.foreign_every;
    }
    now_ += board_.period;
  }

  void step_source() {
    if (start_) source_.drive(elapsed());
    s_clk_.set(0);
    circuit_.settle();
    if (start_) source_.sample(elapsed());
    s_clk_.set(1);
    circuit_.settle();
  }

  Board board_;
  Scenario scenario_;
  Outcome outcome_;
  Circuit circuit_{board_.library, static_cast<int>(scenario_.seed)};
  Pin time_ = circuit_["now"], s_clk_ = circuit_["s_clk"];
  Pin starts_ = circuit_[scenario_.arms ? "m_axil_wvalid" : "streaming"];
  Link link_{circuit_, board_, scenario_};
  Source source_{circuit_, board_, scenario_};
  Host host_{link_, board_, scenario_, outcome_};
  Ps now_{}, next_source_edge_{}, next_foreign_;
  std::optional<Ps> start_;
  std::uint64_t foreign_frames_ = 0;
};

}  // namespace

double Outcome::gbps(const std::vector<std::uint64_t>& windows, Interval interval) {
  const std::int64_t first = interval.from / kWindow, last = interval.until / kWindow;
  const auto at = [&](std::int64_t index) {
    return windows.begin() + std::min(index, std::ssize(windows));
  };
  return 8 * std::accumulate(at(first), at(last), 0.0) /
         static_cast<double>((last - first) * kWindow / 1ns);
}

Outcome run(const Board& board, const Scenario& scenario) {
  Bench bench{board, scenario};
  try {
    return bench.run();
  } catch (const std::runtime_error& fault) {
    throw std::runtime_error(fmt::format("{}, {}", fault.what(), bench.state()));
  }
}

}  // namespace fpgacm::board::bench
