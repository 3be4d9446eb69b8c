// The simulation's hosts and devices. Each tells the ledger what it believes.
#pragma once

#include <algorithm>
#include <list>
#include <map>
#include <memory>
#include <set>

#include <fpgacm/stream.hpp>

#include <fpgacm/pattern.hpp>
#include "data/stream/record.hpp"
#include "data/stream/sender.hpp"
#include "host/bench.hpp"
#include "host/core.hpp"
#include "robustness/ledger.hpp"
#include "sim/device/device.hpp"

namespace fpgacm::test {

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
        device_(must(device::SoftDevice::create(
            *port_, {.slots = kSlots,
                     .mtu = static_cast<Mtu>(1 + seed % 5),
                     .seed = seed,
                     .on_event = [this](const ref::Event& event) { note(event); },
                     .app = app_for(seed / 5 % kLongestStream)}))) {}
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
  static constexpr std::uint32_t kLongestStream = 8192;  // Twice round the ring.

  struct Idle final : data::AppInstance {
    Result<> on_completion(const Completion& /*completion*/) override { return {}; }
  };

  static data::AppFactory app_for(std::uint64_t size) {
    return [sender = data::stream_sender(data::pattern_source(size))](
               data::Endpoint& qp, Bytes request) -> Result<data::OpenedApp> {
      if (data::read_record(request)) return sender(qp, request);
      return data::OpenedApp{std::make_unique<Idle>()};
    };
  }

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
  std::unique_ptr<port::Transport> port_;
  std::unique_ptr<device::SoftDevice> device_;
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
    for (const Flow& flow : flows_) note(flow.stream, Belief::kGaveUp);
  }

  // A few QPNs are used again and again, as after a reboot, which makes connections stale.
  void connect(Guid peer, std::uint32_t choice) {
    ConnectOptions options = kConnectNoQp;
    if (choice % 8 == 0) options.qp.qpn = Qpn{2 + choice / 8 % 4};
    ++totals_.requests;
    if (auto link = host_.start_connect(peer, kDefaultService, options)) keep(std::move(*link));
  }

  void receive(Guid device) {
    ++totals_.requests;
    auto stream =
        host_.start_receive(device, {.ring_size = 4096, .slot_size = 512, .own_thread = false});
    if (stream) flows_.push_back({std::move(*stream)});
  }

  void service() override {
    while (const auto event = host_.poll()) note(*event);
    flows_.remove_if([this](Flow& flow) { return read_to_the_end(flow); });
  }
  [[nodiscard]] Time next_deadline() const override {
    return core_->sessions().has_events() ? Time{} : core_->next_deadline();
  }
  void disconnect_one(std::uint32_t choice) override {
    if (choice % 64 == 0 && !flows_.empty()) {
      end(flows_.front(), Belief::kLeft);
      return flows_.pop_front();
    }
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
    return flows_.empty() && std::ranges::all_of(links_, is_up) &&
           count(host_, "cm.slots_in_use") == links_.size();
  }
  [[nodiscard]] bool is_idle() const override { return links_.empty() && is_settled(); }

 private:
  struct Link {
    Connection connection;
    bool established = false;
  };

  struct Flow {
    Stream stream;
    std::uint64_t bytes = 0;
  };

  // False if it has to wait for more.
  bool read_to_the_end(Flow& flow) {
    while (flow.stream.ready()) {
      const auto chunk = flow.stream.next(0ms);
      if (!chunk) {
        require(flow.stream.ended(), "a stream that was ready had nothing");
        require(chunk.error().code != ErrorCode::kProtocol, "a sound device was blamed");
        return end(flow, Belief::kGaveUp);
      }
      require(chunk->gaps().empty() && chunk->offset() == flow.bytes, "a stream skipped bytes");
      require(!find_pattern_fault(flow.bytes, chunk->bytes()), "a stream has a wrong byte");
      flow.bytes += chunk->bytes().size();
      if (!flow.stream.ended()) continue;
      const StreamStatus status = flow.stream.status();
      require(status.size == flow.bytes && status.crc32, "a cut stream passed for a whole one");
      ++totals_.whole_streams;
      return end(flow, Belief::kLeft);
    }
    return false;
  }

  bool end(const Flow& flow, Belief belief) {
    totals_.stream_bytes += flow.bytes;
    note(flow.stream, belief);
    return true;
  }

  void note(const Stream& stream, Belief last) {
    const auto info = stream.info();
    if (!info) return;
    ++totals_.established;
    ++totals_.streams;
    ledger_.note(info->qp, Belief::kOpen);
    ledger_.note(info->qp, last);
  }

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
  std::list<Flow> flows_;
};

}  // namespace fpgacm::test
