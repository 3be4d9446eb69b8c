// The two rigs, each booted once for all the rows that need it.
#pragma once

#include <sched.h>

#include "bench/bench.hpp"
#include "bench/wire.hpp"
#include "rig/native.hpp"

namespace fpgacm::bench {

/// Takes this thread to the rig's network. Throws if the rig cannot run.
template <class Guests>
Guests* enter_rig(const std::string& obstacle) {
  if (!obstacle.empty()) throw std::runtime_error(obstacle);
  static Guests rig;
  static const os::Descriptor network = current_network();
  require(::setns(network.get(), CLONE_NEWNET) == 0, "the rig's network can be entered");
  return &rig;
}

inline test::Rig* rig_for(benchmark::State& state) {
  static const std::string obstacle = test::Rig::prepare();
  auto* rig = enter_rig<test::Rig>(obstacle);
  state.SetLabel(rig->uses_kvm() ? "KVM" : "emulated");
  return rig;
}

inline test::NativeRig* native_rig_for(benchmark::State& state) {
  static const std::string obstacle = test::Rig::prepare_native();
  auto* rig = enter_rig<test::NativeRig>(obstacle);
  state.SetLabel(rig->rig().uses_kvm() ? "KVM" : "emulated");
  return rig;
}

inline test::Launch in_guest(const test::Guest& guest, const std::string& commands) {
  return guest.command({"sh", "-c", commands});
}

}  // namespace fpgacm::bench
