// What an fpgacm_engine holds.
#pragma once

#include <array>

#include "fpga_ref/c/bridge.hpp"
#include "fpga_ref/data/queue_pair.hpp"

namespace fpgacm::c {

struct DataEngine {
  ref::QueuePair qp;
  Qpn qpn;
  std::size_t largest_frame = 0;
  std::array<Work, FPGACM_ENGINE_DEPTH> works;
  std::array<ref::Receive, FPGACM_ENGINE_DEPTH> receives;
  std::array<ref::Region, FPGACM_ENGINE_REGIONS> regions;
  std::size_t region_count = 0;
};

inline ref::QueuePair& queue_pair(fpgacm_engine* engine) { return held<DataEngine>(engine).qp; }

}  // namespace fpgacm::c
