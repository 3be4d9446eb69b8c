#include "rtl/sma/agent.hpp"

namespace fpgacm::board {
namespace {

constexpr std::uint32_t kNowMask = (1U << 26U) - 1;

}  // namespace

const Design kDefaultDesign{"sma",
                            {.node_guid = Guid{0x0102'0304'0506'0708},
                             .port_guid = Guid{0x1112'1314'1516'1718},
                             .description = "fpgacm",
                             .tick_ns = 4096,
                             .vendor_id = 0x010203}};
const Design kMutantDesign{
    "sma_mutants",
    {.node_guid = Guid{0xf1f2'f3f4'f5f6'f7f8},
     .port_guid = Guid{0xe1e2'e3e4'e5e6'e7e8},
     .description = "A description that fills each one of the sixty-four bytes it has",
     .tick_ns = 4096,
     .vendor_id = 0xabcdef,
     .revision = 0x5678'9abc,
     .device_id = 0x1234,
     .mtu = Mtu::k2048,
     .width = 8,
     .speed = 64}};

Agent::Agent(const Design& design, std::uint64_t seed)
    : dice(seed), circuit(circuit_file(design.circuit), static_cast<int>(seed)) {
  circuit["node_guid"].set(design.config.node_guid.value);
  circuit["port_guid"].set(design.config.port_guid.value);
  circuit["mtu"].set(static_cast<unsigned>(design.config.mtu));
  now_.set(kNowMask - dice.below(1'000'000));
  reset();
}

void Agent::reset() {
  in_.clear();
  out_.clear();
  circuit.reset();
  run(1);
}

void Agent::run_cycle() {
  in_.drive(stalls_ > 0 && dice.chance(stalls_));
  out_.drive(stalls_ > 0 && dice.chance(stalls_));
  circuit.settle();
  in_.sample();
  out_.sample();
  if (retrain_) {
    ++retrains;
    broke_a_rule = broke_a_rule || !is_ready_;
  }
  circuit.clock();
}

void Agent::run(int cycles) {
  for (int cycle = 0; cycle < cycles; ++cycle) run_cycle();
}

Buffer Agent::ask(const Buffer& frame) {
  stalls_ = dice.one_of({0U, 0U, 20U, 60U});
  in_.frames.push_back({frame});
  for (int cycle = 0; !in_.frames.empty() || !is_ready_; ++cycle) {
    run_cycle();
    if (cycle < 20'000) continue;
    broke_a_rule = true;
    return {};
  }
  run(4);
  if (out_.frames.empty()) return {};
  return std::exchange(out_.frames, {}).front().bytes;
}

void Agent::abandon(const Buffer& frame, int cycles) {
  in_.frames.push_back({frame});
  run(cycles);
  retrains = 0;
}

void Agent::hold_high(const char* port, int cycles) {
  circuit[port].set(1);
  run(cycles);
  circuit[port].set(0);
  run(2);
}

void Agent::count(const std::string& event, std::size_t bytes, int frames) {
  circuit[event + "_words"].set(bytes / 4);
  hold_high(event.c_str(), frames);
}

void Agent::let_time_pass(std::uint32_t units) {
  now_.set((now_.get() + units) & kNowMask);
  run(40);
}

}  // namespace fpgacm::board
