// A transport that passes everything to another. A wrapper overrides what it changes.
#pragma once

#include <memory>
#include <utility>

#include "port/transport.hpp"

namespace fpgacm::port {

class Wrapper : public Transport {
 public:
  explicit Wrapper(std::unique_ptr<Transport> inner) : inner_(std::move(inner)) {}

  [[nodiscard]] const PortInfo& port() const override { return inner_->port(); }
  Result<> refresh() override { return inner_->refresh(); }
  Result<> claim_cm() override { return inner_->claim_cm(); }
  Result<> claim_requests() override { return inner_->claim_requests(); }
  Result<Path> route_to(const Gid& remote) override { return inner_->route_to(remote); }
  Result<> send(const mad::Packet& packet) override { return inner_->send(packet); }
  void hold_sends() override { inner_->hold_sends(); }
  std::size_t release_sends() override { return inner_->release_sends(); }
  Variety vary(Variety wanted) override { return inner_->vary(wanted); }
  bool tag_with(std::uint8_t priority) override { return inner_->tag_with(priority); }
  std::optional<mad::Packet> receive() override { return inner_->receive(); }
  [[nodiscard]] bool has_backlog() const override { return inner_->has_backlog(); }
  [[nodiscard]] Time now() const override { return inner_->now(); }
  [[nodiscard]] int descriptor() const override { return inner_->descriptor(); }
  bool wait(Time deadline, std::span<const int> others) override {
    return inner_->wait(deadline, others);
  }
  void sleep_with(os::Sleeper sleeper) override { inner_->sleep_with(std::move(sleeper)); }
  [[nodiscard]] Drops drops() const override { return inner_->drops(); }
  [[nodiscard]] judge::Findings dropped_from(const Gid& peer) const override {
    return inner_->dropped_from(peer);
  }
  void forget_dropped(const Gid& peer) override { inner_->forget_dropped(peer); }
  void note_dropped(const Gid& peer, const judge::Finding& why) override {
    inner_->note_dropped(peer, why);
  }
  void watch_dropped(const Watcher& watcher) override { inner_->watch_dropped(watcher); }
  [[nodiscard]] Result<> health() const override { return inner_->health(); }

 protected:
  /// A wrapper has no data ports unless it wraps those of this one, since they would go round it.
  Transport& inner() { return *inner_; }

 private:
  std::unique_ptr<Transport> inner_;
};

}  // namespace fpgacm::port
