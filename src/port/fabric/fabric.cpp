#include "port/fabric/fabric.hpp"

#include <algorithm>
#include <utility>

#include "port/fabric/port.hpp"
#include "port/fabric/subnet_admin.hpp"
#include "sa/records.hpp"
#include "text/format.hpp"

namespace fpgacm::fabric {
namespace {

// A party whose deadline stays in the past must not stop the clock for the others.
constexpr int kMaxRoundsAtOneInstant = 1000;
constexpr Duration kNudge = std::chrono::milliseconds{1};

}  // namespace

std::shared_ptr<Fabric> Fabric::create(const Settings& settings) {
  return std::shared_ptr<Fabric>(new Fabric(settings));
}

Fabric::Fabric(const Settings& settings) : settings_(settings) {
  sm_port_ = std::make_unique<Port>(*this, nullptr,
                                    PortConfig{.port_guid = kSmGuid,
                                               .node_guid = kSmGuid,
                                               .lid = kSmLid,
                                               .description = "subnet manager"});
  sa_ = std::make_unique<SubnetAdmin>(*sm_port_, sa_state_, [this] { return ports(); });
  attach(*sa_, kSmGuid);
}

Fabric::~Fabric() = default;

Lid Fabric::sm_lid() const { return sm_port_ ? sm_port_->config().lid : kSmLid; }

Port* Fabric::find(Lid lid) const {
  const auto found = ports_.find(lid);
  return found == ports_.end() ? nullptr : found->second;
}

Port* Fabric::find(Guid port) const {
  for (const auto& [lid, candidate] : ports_) {
    if (candidate->config().port_guid == port) return candidate;
  }
  return nullptr;
}

std::vector<PortConfig> Fabric::ports() const {
  std::vector<PortConfig> all;
  all.reserve(ports_.size());
  for (const auto& [lid, port] : ports_) all.push_back(port->config());
  return all;
}

Result<> Fabric::check_lid(Lid lid) const {
  if (!sa::is_unicast(lid))
    return text::invalid_argument(fmt::format("{} is not a unicast LID", lid));
  if (find(lid) != nullptr) return text::invalid_argument(fmt::format("LID {} is in use", lid));
  return {};
}

Result<std::unique_ptr<port::Transport>> Fabric::add_port(PortConfig config) {
  if (config.port_guid == Guid{} || find(config.port_guid) != nullptr) {
    return text::invalid_argument(fmt::format("port GUID {} is zero or in use", config.port_guid));
  }
  if (!is_valid(config.mtu)) return text::invalid_argument("a port's MTU is from 256 to 4096");
  if (config.description.size() > sizeof(sa::NodeRecord::description)) {
    return text::invalid_argument("a node's description is at most 64 bytes");
  }
  if (config.node_guid == Guid{}) config.node_guid = config.port_guid;
  if (config.lid == Lid{}) {
    config.lid = Lid{1};
    while (find(config.lid) != nullptr) ++config.lid.value;
  }
  if (const Result<> usable = check_lid(config.lid); !usable) return usable.error();
  return std::unique_ptr<port::Transport>{
      std::make_unique<Port>(*this, shared_from_this(), std::move(config))};
}

Result<> Fabric::set_lid(Guid port, Lid lid) {
  Port* moved = find(port);
  if (moved == nullptr) return text::invalid_argument(fmt::format("no port has GUID {}", port));
  if (moved->config().lid == lid) return {};
  if (Result<> usable = check_lid(lid); !usable) return usable;
  ports_.erase(moved->config().lid);
  moved->set_lid(lid);
  ports_[lid] = moved;
  return {};
}

void Fabric::set_sa_state(SaState state) { sa_state_ = state; }

void Fabric::attach(Party& party, Guid port) {
  members_.push_back(std::make_shared<Member>(Member{&party, port}));
}

void Fabric::detach(Party& party) {
  for (const auto& member : members_) {
    if (member->party == &party) member->party = nullptr;
  }
  std::erase_if(members_, [](const auto& member) { return member->party == nullptr; });
}

void Fabric::carry(const mad::Packet& packet, Bytes frame, port::Drops& drops) {
  Transit transit{packet, {frame.begin(), frame.end()}, {settings_.latency}};
  if (hook_) hook_(transit);
  const Lid destination = packet.path.remote_lid;
  for (const Duration delay : transit.delays) {
    if (find(destination) == nullptr) {
      ++drops.undeliverable;
    } else if (flights_.size() >= settings_.max_in_flight) {
      ++drops.queue_full;
    } else {
      flights_.emplace(after(now_, delay), Flight{destination, transit.bytes});
    }
  }
}

void Fabric::deliver() {
  while (!flights_.empty() && flights_.begin()->first <= now_) {
    Flight flight = std::move(flights_.extract(flights_.begin()).mapped());
    if (Port* port = find(flight.destination)) port->arrive(std::move(flight.bytes));
  }
}

bool Fabric::can_run(const Member& member) const {
  if (member.party == nullptr || member.busy) return false;
  const Port* port = find(member.port);
  return port == nullptr || !port->is_waiting();
}

void Fabric::service_parties() {
  // A copy, since a party may attach or detach any other, or itself.
  for (const auto& member : std::vector{members_}) {
    if (!can_run(*member)) continue;
    member->busy = true;
    member->party->service();
    member->busy = false;
  }
}

Time Fabric::next_event() const {
  Time next = flights_.empty() ? kNever : flights_.begin()->first;
  for (const auto& member : members_) {
    if (can_run(*member)) next = std::min(next, member->party->next_deadline());
  }
  return next;
}

bool Fabric::run_until(const std::function<bool()>& done, Time deadline) {
  for (int rounds = 0;; ++rounds) {
    const std::uint64_t received_before = received_;
    deliver();
    service_parties();
    if (done()) return true;
    // A party that took some of its frames may have left others for its next turn.
    Time next = received_ != received_before ? now_ : next_event();
    if (next <= now_ && rounds < kMaxRoundsAtOneInstant) continue;
    if (next <= now_) next = after(now_, kNudge);
    if (next == kNever && deadline == kNever) return false;
    if (now_ >= deadline) return false;
    now_ = std::min(next, deadline);
    rounds = 0;
  }
}

void Fabric::run_for(Duration duration) {
  run_until([] { return false; }, after(now_, duration));
}

}  // namespace fpgacm::fabric
