#include "robustness/simulation.hpp"

#include <array>
#include <memory>

#include "port/icrc.hpp"
#include "robustness/simulated_nodes.hpp"

namespace fpgacm::test {
namespace {

constexpr std::uint32_t kHosts = 3;
constexpr std::uint32_t kNodes = kHosts + 3;  // The rest are devices.
constexpr std::uint64_t kRequestsPerSeed = 500;

class World {
 public:
  World(std::uint64_t seed, SimulationTotals& totals)
      : random_(seed), totals_(totals), loss_percent_(pick(31)) {
    wire_->set_hook([this](fabric::Transit& frame) { disturb(frame); });
    for (std::uint32_t index = 0; index < nodes_.size(); ++index) boot(index);
  }
  World(const World&) = delete;
  World& operator=(const World&) = delete;
  ~World() { wire_->set_hook({}); }

  void run_with_faults() {
    for (const std::uint64_t end = totals_.requests + kRequestsPerSeed; totals_.requests < end;) {
      act();
      wire_->run_for(pick(4) == 0 ? pick(400) * 1ms : pick(4) * 1us);
    }
  }

  void heal_and_check() {
    healed_ = true;
    wire_->set_sa_state(fabric::SaState::kUp);
    settle();
    ledger_.check_agreement(totals_);
    close_and_check(0, kNodes);
    const std::uint64_t gave_up = ledger_.gave_up();
    // Each kind of node ends them by itself once, so that the other must follow.
    connect_hosts_to(0, kNodes);
    close_and_check(0, kHosts);
    connect_hosts_to(kHosts, kNodes);
    close_and_check(kHosts, kNodes);
    stream_to_each_host();
    require(ledger_.gave_up() == gave_up, "a connection ended in an error after the healing");
    ledger_.check_agreement(totals_);
  }

 private:
  static Guid guid_of(std::uint32_t index) { return Guid{0x100U + index}; }
  std::uint32_t pick(std::size_t count) {
    return static_cast<std::uint32_t>(random_.next() % count);
  }
  SimulatedHost& host(std::uint32_t index) { return static_cast<SimulatedHost&>(*nodes_[index]); }

  void boot(std::uint32_t index) {
    dying_ = true;  // What it sends as it goes down is lost.
    nodes_[index].reset();
    dying_ = false;
    if (index < kHosts) {
      nodes_[index] =
          std::make_unique<SimulatedHost>(*wire_, guid_of(index), ledger_, totals_, random_.next());
    } else {
      nodes_[index] =
          std::make_unique<SimulatedDevice>(*wire_, guid_of(index), ledger_, random_.next());
    }
    move(index);
  }

  // A LID is never used twice: another port that got it would answer DREQs that are not its own.
  void move(std::uint32_t index) {
    must(wire_->set_lid(guid_of(index),
                        Lid{keeps_lid(index) ? lids_[index] : (lids_[index] = ++last_lid_)}));
  }
  bool keeps_lid(std::uint32_t index) { return lids_[index] != 0 && pick(4) != 0; }

  void act() {
    const std::uint32_t dice = pick(1000);
    const std::uint32_t node = pick(nodes_.size());
    if (dice < 25) return host(pick(kHosts)).receive(guid_of(kHosts + pick(kNodes - kHosts)));
    if (dice < 450) return host(pick(kHosts)).connect(guid_of(node), random_.next());
    if (dice < 975) return nodes_[node]->disconnect_one(random_.next());
    if (dice < 983) {
      ++totals_.reboots;
      return boot(node);
    }
    if (dice < 988) return move(node);
    if (dice < 994) {
      cut_off_ = Lid{pick(2) == 0 ? lids_[node] : std::uint16_t{0}};
      return;
    }
    wire_->set_sa_state(pick(2) == 0 ? fabric::SaState::kUp
                                     : static_cast<fabric::SaState>(pick(4)));
  }

  void disturb(fabric::Transit& frame) {
    ++totals_.frames;
    if (healed_) return;
    const Path& path = frame.packet.path;
    if (dying_ || path.local_lid == cut_off_ || path.remote_lid == cut_off_ ||
        pick(100) < loss_percent_) {
      return frame.delays.clear();
    }
    if (pick(10) == 0) frame.delays = {pick(3000) * (pick(2) == 0 ? Duration{1ms} : Duration{1us})};
    if (pick(20) == 0)
      frame.delays.push_back(pick(20'000) * (pick(2) == 0 ? Duration{1ms} : Duration{1ns}));
    if (pick(50) == 0)
      frame.bytes[pick(frame.bytes.size())] ^= static_cast<std::uint8_t>(1U << pick(8));
  }

  // Before anything is closed, since that would also end a request that hangs.
  void settle() {
    wire_->run_for(10min);
    for (const auto& node : nodes_) {
      require(node->is_settled(), "a slot leaked, or a request or stream had no outcome");
      require(node->next_deadline() == kNever, "a timer leaked");
    }
  }

  void connect_hosts_to(std::uint32_t first, std::uint32_t end) {
    for (std::uint32_t from = 0; from < kHosts; ++from) {
      const std::uint64_t before = totals_.established;
      for (std::uint32_t to = first; to < end; ++to) host(from).connect(guid_of(to), 1);
      wire_->run_for(1min);
      require(totals_.established == before + end - first,
              "a new connect failed after the healing");
    }
  }

  void stream_to_each_host() {
    const std::uint64_t before = totals_.whole_streams;
    for (std::uint32_t index = 0; index < kHosts; ++index)
      host(index).receive(guid_of(kHosts + index));
    settle();
    require(totals_.whole_streams == before + kHosts, "a stream failed after the healing");
    for (const auto& node : nodes_) require(node->is_idle(), "a connection outlived its stream");
  }

  void close_and_check(std::uint32_t first, std::uint32_t end) {
    for (std::uint32_t index = first; index < end; ++index) nodes_[index]->disconnect_all();
    settle();
    for (const auto& node : nodes_)
      require(node->is_idle(), "a connection outlived its disconnect");
  }

  mad::Random random_;
  SimulationTotals& totals_;
  std::uint32_t loss_percent_;
  bool healed_ = false;
  bool dying_ = false;
  Lid cut_off_;
  std::uint16_t last_lid_ = 100;
  std::array<std::uint16_t, kNodes> lids_{};
  Ledger ledger_;
  std::shared_ptr<fabric::Fabric> wire_ = fabric::Fabric::create({.crc32 = port::fast_crc32});
  std::array<std::unique_ptr<SimulatedNode>, kNodes> nodes_;
};

}  // namespace

void simulate(std::uint64_t seed, SimulationTotals& totals) {
  World world{seed, totals};
  world.run_with_faults();
  world.heal_and_check();
}

}  // namespace fpgacm::test
