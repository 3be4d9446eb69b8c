// A port of the embedded fabric. It checks each frame as an adapter would.
#pragma once

#include <cstdint>
#include <deque>
#include <memory>
#include <vector>

#include "port/fabric/fabric.hpp"

namespace fpgacm::fabric {

class Port final : public port::Transport {
 public:
  /// `owner` is empty for the port that the fabric itself holds.
  Port(Fabric& fabric, std::shared_ptr<Fabric> owner, PortConfig config);
  Port(const Port&) = delete;
  Port& operator=(const Port&) = delete;
  ~Port() override;

  [[nodiscard]] const port::PortInfo& port() const override { return info_; }
  Result<> refresh() override;
  Result<> send(const mad::Packet& packet) override;
  std::optional<mad::Packet> receive() override;
  [[nodiscard]] Time now() const override { return fabric_.now(); }
  [[nodiscard]] int descriptor() const override { return -1; }
  /// Looks at `others`, but never sleeps on them: real time does not pass here.
  bool wait(Time deadline, std::span<const int> others) override;
  [[nodiscard]] port::Drops drops() const override { return drops_; }

  [[nodiscard]] const PortConfig& config() const { return config_; }
  [[nodiscard]] bool is_waiting() const { return waiting_; }
  void set_lid(Lid lid) { config_.lid = lid; }
  void arrive(std::vector<std::uint8_t> frame);

 private:
  struct Arrival {
    std::vector<std::uint8_t> frame;
    mad::Packet packet;  // Borrows `frame`, whose bytes stay in place when it is moved.
  };

  void read_state();
  std::optional<mad::Packet> check(Bytes bytes);

  Fabric& fabric_;
  std::shared_ptr<Fabric> owner_;
  PortConfig config_;
  port::PortInfo info_;
  port::Drops drops_;
  std::deque<Arrival> inbox_;
  Arrival current_;
  bool waiting_ = false;
};

}  // namespace fpgacm::fabric
