#include "robustness/simulation.hpp"

#include <algorithm>
#include <map>
#include <memory>
#include <set>
#include <tuple>

#include "device/device.hpp"
#include "host/bench.hpp"
#include "host/core.hpp"

namespace fpgacm::test {
namespace {

constexpr std::uint32_t kHosts = 3;
constexpr std::uint32_t kNodes = kHosts + 3;  // The rest are devices.
constexpr std::uint64_t kRequestsPerSeed = 500;

void require(bool holds, const char* rule) {
  if (!holds) throw std::runtime_error(rule);
}

// What each side of every connection believes, under a key that holds only if their QPs agree.
class Ledger {
 public:
  enum class Belief : std::uint8_t { kOpening, kOpen, kClosed, kGaveUp };

  void note(const QpAttributes& qp, Belief belief) {
    Side& side = sides_[key_of(qp, qp.role)];
    side = {belief, side.was_open || belief == Belief::kOpen};
    gave_up_ += belief == Belief::kGaveUp ? 1 : 0;
  }
  [[nodiscard]] std::uint64_t gave_up() const { return gave_up_; }

  // The CM has no keep-alive, so one side stays open if the other rebooted, or gave up and said so.
  void check_agreement(SimulationTotals& totals) const {
    for (const auto& [key, side] : sides_) {
      require(side.belief != Belief::kOpening, "a handshake never ended");
      if (!side.was_open) continue;
      Key other = key;
      std::get<Role>(other) = std::get<Role>(key) == Role::kActive ? Role::kPassive : Role::kActive;
      const auto found = sides_.find(other);
      require(found != sides_.end(), "the two sides' QP parameters differ");
      if (side.belief != Belief::kOpen) continue;
      require(found->second.belief != Belief::kClosed,
              "one side closed in good order, and the other is open");
      ++totals.compared;
    }
  }

 private:
  using Key = std::tuple<Role, Qpn, Qpn, Psn, Psn, Mtu, int, int>;
  struct Side {
    Belief belief = Belief::kOpening;
    bool was_open = false;
  };

  static Key key_of(const QpAttributes& qp, Role role) {
    if (role == Role::kActive) {
      return {role,      qp.qp_num,   qp.dest_qp_num,   qp.rq_psn,
              qp.sq_psn, qp.path.mtu, qp.max_rd_atomic, qp.max_dest_rd_atomic};
    }
    return {role,        qp.dest_qp_num,        qp.qp_num,       qp.sq_psn, qp.rq_psn,
            qp.path.mtu, qp.max_dest_rd_atomic, qp.max_rd_atomic};
  }

  std::map<Key, Side> sides_;
  std::uint64_t gave_up_ = 0;
};
using Belief = Ledger::Belief;

class SimulatedNode : public fabric::Party {
 public:
  SimulatedNode(fabric::Fabric& wire, Guid guid) : wire_(wire) { wire_.attach(*this, guid); }
  ~SimulatedNode() override { wire_.detach(*this); }

  virtual void disconnect_one(std::uint32_t choice) = 0;
  virtual void disconnect_all() = 0;
  /// It holds nothing but established connections.
  [[nodiscard]] virtual bool is_settled() const = 0;
  [[nodiscard]] virtual bool is_idle() const = 0;

 private:
  fabric::Fabric& wire_;
};

class SimulatedDevice final : public SimulatedNode {
 public:
  SimulatedDevice(fabric::Fabric& wire, Guid guid, Ledger& ledger, std::uint32_t seed)
      : SimulatedNode(wire, guid),
        ledger_(ledger),
        port_(must(wire.add_port({.port_guid = guid}))),
        device_(must(device::Device::create(
            *port_,
            {.slots = kSlots,
             .mtu = static_cast<Mtu>(1 + seed % 5),
             .seed = seed,
             .on_event = [this](const ref::Event& event) { note(event); },
             .app = [](auto&, Bytes) { return data::OpenedApp{std::make_unique<Idle>()}; }}))) {}
  ~SimulatedDevice() override {
    for (const auto& [slot, qp] : open_) ledger_.note(qp, Belief::kGaveUp);
  }

  void service() override { must(device_->service()); }
  [[nodiscard]] Time next_deadline() const override { return device_->next_deadline(); }
  void disconnect_one(std::uint32_t choice) override { device_->disconnect(choice % kSlots); }
  void disconnect_all() override {
    for (std::size_t slot = 0; slot < kSlots; ++slot) device_->disconnect(slot);
  }
  [[nodiscard]] bool is_settled() const override { return open_.size() == established_.size(); }
  [[nodiscard]] bool is_idle() const override { return device_->idle() && open_.empty(); }

 private:
  static constexpr std::size_t kSlots = 8;

  struct Idle final : data::App {
    Result<> on_completion(const Completion& /*completion*/) override { return {}; }
  };

  void note(const ref::Event& event) {
    require(open_.contains(event.slot) == (event.kind != ref::EventKind::kOpened),
            "a slot's events are out of order");
    if (event.kind == ref::EventKind::kClosed) {
      const bool was_open = established_.erase(event.slot) > 0;
      const bool orderly = event.cause == ref::Cause::kPeerDisconnected ||
                           (was_open && event.cause == ref::Cause::kDisconnected);
      open_.erase(event.slot);
      return ledger_.note(event.qp, orderly ? Belief::kClosed : Belief::kGaveUp);
    }
    open_[event.slot] = event.qp;
    const bool established = event.kind == ref::EventKind::kEstablished;
    require(!established || established_.insert(event.slot).second, "a slot was established twice");
    ledger_.note(event.qp, established ? Belief::kOpen : Belief::kOpening);
  }

  Ledger& ledger_;
  std::map<std::size_t, QpAttributes> open_;
  std::set<std::size_t> established_;
  std::unique_ptr<transport::Transport> port_;
  std::unique_ptr<device::Device> device_;
};

class SimulatedHost final : public SimulatedNode {
 public:
  SimulatedHost(fabric::Fabric& wire, Guid guid, Ledger& ledger, SimulationTotals& totals,
                std::uint32_t seed)
      : SimulatedNode(wire, guid),
        ledger_(ledger),
        totals_(totals),
        host_(must(host::Access::open(must(wire.add_port({.port_guid = guid})),
                                      {.max_connections = 256}, seed))),
        core_(host::Access::core(host_)) {
    must(host_.listen(kDefaultService));
  }
  ~SimulatedHost() override {
    for (const auto& [id, link] : links_) ledger_.note(link.connection.info().qp, Belief::kGaveUp);
  }

  // A few QPNs are used again and again, as after a reboot, which makes connections stale.
  void connect(Guid peer, std::uint32_t choice) {
    ConnectOptions options = kConnectNoQp;
    if (choice % 8 == 0) options.qp.qpn = Qpn{2 + choice / 8 % 4};
    ++totals_.requests;
    if (auto link = host_.start_connect(peer, kDefaultService, options)) keep(std::move(*link));
  }

  void service() override {
    while (const auto event = host_.poll()) note(*event);
  }
  [[nodiscard]] Time next_deadline() const override {
    return core_->sessions().has_events() ? Time{} : core_->next_deadline();
  }
  void disconnect_one(std::uint32_t choice) override {
    if (!links_.empty())
      std::next(links_.begin(), choice % links_.size())->second.connection.start_disconnect();
  }
  void disconnect_all() override {
    for (auto& [id, link] : links_) link.connection.start_disconnect();
  }
  [[nodiscard]] bool is_settled() const override {
    const auto is_up = [](const auto& each) {
      return each.second.connection.state() == Connection::State::kEstablished;
    };
    return std::ranges::all_of(links_, is_up) && count(host_, "cm.slots_in_use") == links_.size();
  }
  [[nodiscard]] bool is_idle() const override { return links_.empty() && is_settled(); }

 private:
  struct Link {
    Connection connection;
    bool established = false;
  };

  void keep(Connection connection) {
    const ConnectionId id = connection.id();
    links_.emplace(id, Link{std::move(connection)});
  }

  void note(const Event& event) {
    if (event.kind == Event::Kind::kRequest) {
      keep(must(host_.start_accept(event.connection, kAcceptNoQp)));
      return ledger_.note(links_.at(event.connection).connection.info().qp, Belief::kOpening);
    }
    const auto link = links_.find(event.connection);
    require(link != links_.end(), "a request had a second outcome");
    require(link->second.established == (event.kind == Event::Kind::kDisconnected),
            "a connection's events are out of order");
    if (event.kind == Event::Kind::kEstablished) {
      link->second.established = true;
      totals_.established += event.info.qp.role == Role::kActive ? 1 : 0;
      return ledger_.note(event.info.qp, Belief::kOpen);
    }
    ledger_.note(event.info.qp, event.error ? Belief::kGaveUp : Belief::kClosed);
    links_.erase(link);
  }

  Ledger& ledger_;
  SimulationTotals& totals_;
  Host host_;
  std::shared_ptr<host::Core> core_;
  std::map<ConnectionId, Link> links_;
};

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
      require(node->is_settled(), "a slot leaked, or a request had no outcome");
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
  std::shared_ptr<fabric::Fabric> wire_ = fabric::Fabric::create();
  std::array<std::unique_ptr<SimulatedNode>, kNodes> nodes_;
};

}  // namespace

void simulate(std::uint64_t seed, SimulationTotals& totals) {
  World world{seed, totals};
  world.run_with_faults();
  world.heal_and_check();
}

}  // namespace fpgacm::test
