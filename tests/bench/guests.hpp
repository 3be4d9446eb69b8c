// The Linux rig, booted once for all the rows that need it.
#pragma once

#include "bench/bench.hpp"
#include "rig/rig.hpp"

namespace fpgacm::bench {

/// Null if it cannot run, and then the benchmark has been skipped.
inline test::Rig* rig_for(benchmark::State& state) {
  static const std::string obstacle = test::Rig::prepare();
  if (!obstacle.empty()) {
    state.SkipWithError(obstacle.c_str());
    return nullptr;
  }
  static test::Rig rig;
  state.SetLabel(rig.uses_kvm() ? "KVM" : "emulated");
  return &rig;
}

inline test::Launch in_guest(const test::Guest& guest, const std::string& commands) {
  return guest.command({"sh", "-c", commands});
}

}  // namespace fpgacm::bench
