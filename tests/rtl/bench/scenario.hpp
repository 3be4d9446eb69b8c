// What a run of the bench is given, and what it finds.
#pragma once

#include <chrono>
#include <cstdint>
#include <ratio>
#include <stdexcept>
#include <string>
#include <vector>

#include <fpgacm/path.hpp>

#include "mad/qp_rules.hpp"

namespace fpgacm::board::bench {

using namespace std::chrono_literals;
using Ps = std::chrono::duration<std::int64_t, std::pico>;

inline constexpr Ps kNever = Ps::max();
inline constexpr Ps kTimeUnit = 4096ns;

/// All of a scenario's times count from the source's start.
struct Interval {
  [[nodiscard]] bool has(Ps time) const { return time >= from && time < until; }

  Ps from{}, until{};
};

/// These must agree with the circuit's parameters. It needs RX_TUSER.
struct Board {
  std::string library;
  Ps period{};
  Ps byte_time{};      ///< On the wire.
  Ps source_period{};  ///< With SOURCE_CLOCK.
  bool never_waits = false;
  bool has_frames = false;
  unsigned vlan = 0;
};

inline constexpr Ps kPeriod10G{6400}, kByte10G{800}, kPeriod100G{3103}, kByte100G{80};

struct Load {
  double gbps = 1000;             ///< While it has data. No more than a beat a cycle comes of it.
  std::uint64_t burst_bytes = 0;  ///< With 0 it is steady.
  Ps burst_every{};
  bool is_triggered = false;  ///< Bursts come at random, as often on average.
  std::uint32_t longest_frame = 9000;
};

struct Scenario {
  Ps duration = 300us;  ///< Of the source. The run goes on until all is accounted for.
  std::uint64_t seed = 1;
  Load load;

  Ps round_trip = 3us;
  double loss = 0;  ///< Of the frames, each way.
  Ps foreign_every = kNever;
  Interval congestion;  ///< A CNP comes every 50 us.

  QpType type = QpType::kRc;
  bool runs_free = false;
  Mtu mtu = Mtu::k4096;
  std::uint64_t ring_bytes = 4U << 20U;
  bool acks_each_packet = false;
  unsigned coalesces =
      1;  ///< Requests for an ACK that one answers. A timer of 10 us does the rest.
  Ps credit_timeout = kTimeUnit * (1 << 17);
  Interval reader_stall;
  Ps stop = kNever;  ///< The host asks for a last report, on RC, but then reads on.

  Ps rtu_delay{};  ///< Behind the REP.
  /// At the REP the host writes a register. That starts the source, in place of `streaming`.
  bool arms = false;
};

/// The first four count frames, or else bytes.
struct Outcome {
  static constexpr Ps kWindow = 50us;

  /// Of `wire` or `payload`.
  static double gbps(const std::vector<std::uint64_t>& windows, Interval interval);

  std::uint64_t made = 0;
  std::uint64_t arrived = 0;   ///< Whole, and with every byte right.
  std::uint64_t reported = 0;  ///< As missing, by what the stream itself says.
  std::uint64_t dropped = 0;   ///< By the board's counter.
  std::uint64_t resent = 0;    ///< Packets.
  std::uint64_t lost_on_cable = 0;
  std::uint64_t reported_at_stop = 0;
  std::uint64_t dropped_at_stop = 0;  ///< By the total in the answer.
  Ps tail{};                          ///< From the source's last beat until the host knew of it.
  /// Bytes in each `kWindow`: all that the stream took of the wire, and the payload that was new.
  std::vector<std::uint64_t> wire, payload;
};

/// What the bench throws at the first thing that the board does wrong.
inline void require(bool is_right, const char* fault) {
  if (!is_right) throw std::runtime_error(fault);
}

}  // namespace fpgacm::board::bench
