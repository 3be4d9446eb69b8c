// fpgacm_sma by itself, with streams that pause and stall.
#pragma once

#include <cstdlib>

#include "fpga_ref/link/infiniband/config.hpp"
#include "rtl/circuits.hpp"

namespace fpgacm::board {

class Sma : public testing::Test {
 protected:
  void SetUp() override {
    SKIP_UNLESS(std::filesystem::exists(circuit_file("sma")), "Verilator is not installed");
    setenv("MUTANT", "0", 1);
  }
};

/// One of this folder's circuits, and the same for the C++ port.
struct Design {
  const char* circuit;
  ref::InfiniBandConfig config;
};

extern const Design kDefaultDesign;
/// It has every parameter set, and the faults that the variable MUTANT turns on.
extern const Design kMutantDesign;

class Agent {
 public:
  Agent(const Design& design, std::uint64_t seed);

  /// Returns the answer, or nothing.
  Buffer ask(const Buffer& frame);
  /// Runs only for so long, and forgets what it has seen.
  void abandon(const Buffer& frame, int cycles);
  void run(int cycles);
  void hold_high(const char* port, int cycles = 1);
  /// `event` is "sent" or "received".
  void count(const std::string& event, std::size_t bytes, int frames = 1);
  void let_time_pass(std::uint32_t units);
  void reset();

  Dice dice;
  Circuit circuit;
  int retrains = 0;
  bool broke_a_rule = false;  ///< It hung, or asked to train with its answer still inside.

 private:
  void run_cycle();

  StreamIn in_{circuit, "s"};
  StreamOut out_{circuit, "m"};
  Pin is_ready_ = circuit["s_tready"];
  Pin retrain_ = circuit["link_retrain"];
  Pin now_ = circuit["now"];
  unsigned stalls_ = 0;
};

}  // namespace fpgacm::board
