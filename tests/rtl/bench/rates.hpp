// The runs whose rates scripts/rtl prints, at 512 bits and 100 Gb/s with a buffer of 256 KiB.
#pragma once

#include <array>

#include "rtl/bench/scenario.hpp"

namespace fpgacm::board::bench {

struct Rate {
  const char* name;
  const char* words;
  double target;  ///< In Gb/s of payload.
  Scenario scenario;
};

inline const std::array<Rate, 3> kRates{{
    {"rate-clean", "MTU 4096", 97, {.duration = 3ms, .round_trip = 10us}},
    {"rate-loss",
     "MTU 1024, 0.1% loss both ways",
     75,
     {.duration = 250ms, .round_trip = 10us, .loss = 0.001, .mtu = Mtu::k1024}},
    {"rate-acks",
     "MTU 1024, an ACK for each packet",
     90,
     {.duration = 3ms, .round_trip = 10us, .mtu = Mtu::k1024, .acks_each_packet = true}},
}};

/// The first window is left out, since the cable was empty for a part of it.
inline double payload_rate(const Scenario& scenario, const Outcome& outcome) {
  return Outcome::gbps(outcome.payload, {Outcome::kWindow, scenario.duration});
}

}  // namespace fpgacm::board::bench
