// An adapter on the embedded fabric. As with umad, its port gives a Host only MADs. The rest goes
// through libibverbs, whose functions a program that links this has replaced.
#pragma once

#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include <fpgacm/embedded.hpp>

#include "fake_verbs/drivers.hpp"
#include "fake_verbs/objects.hpp"
#include "fake_verbs/queue_pair.hpp"
#include "port/fabric/fabric.hpp"
#include "port/wrapper.hpp"
#include "support/temp_folder.hpp"

namespace fpgacm::fake {

/// As `EmbeddedFabric::add_host`.
Result<Host> add_host(EmbeddedFabric& embedded, const Driver& driver, Guid guid,
                      const HostOptions& options = {});

class Adapter final : public port::Wrapper, public fabric::Party {
 public:
  /// Of a Host from `add_host`.
  static Adapter& of(Host& host);
  static const std::vector<Adapter*>& all();

  Adapter(fabric::Fabric& fabric, std::unique_ptr<port::Transport> port, const Driver& driver);
  ~Adapter() override;

  // For tests.

  /// From here on it has a folder in sysfs, with its state and counters.
  void show_in_sysfs();
  void set_link(bool is_up);
  /// To each of its contexts.
  void raise(const ibv_async_event& event);
  [[nodiscard]] Qp& qp(Qpn qpn) const { return *qps_.at(qpn); }
  int next_registration_fails = 0;  ///< With this errno.
  bool migrates = false;
  std::size_t longest_datagram = SIZE_MAX;
  ibv_srq* last_srq = nullptr;
  std::size_t receives_to_take = SIZE_MAX;  ///< Any more are refused.
  std::size_t doorbells = 0;                ///< Calls that have posted.
  std::size_t registered_bytes = 0;         ///< In all its life.

  // The port.

  [[nodiscard]] const port::PortInfo& port() const override { return info_; }
  Result<> refresh() override;
  Result<> send(const mad::Packet& packet) override;
  std::optional<mad::Packet> receive() override;
  bool wait(Time deadline, std::span<const int> others) override;

  // The hardware, which runs whatever its Host does.

  void service() override;
  [[nodiscard]] Time next_deadline() const override;

  // For libibverbs.

  [[nodiscard]] const Driver& driver() const { return driver_; }
  void transmit(const mad::Packet& packet) { static_cast<void>(send(packet)); }
  Qpn add(Qp& qp);
  void remove(const Qp& qp) { qps_.erase(Qpn{qp.qp_num}); }
  [[nodiscard]] Qp* find(Qpn qpn) const;
  [[nodiscard]] bool has_qp(const std::function<bool(const Qp&)>& is_wanted) const;
  ibv_device device{};
  std::vector<Context*> contexts;

 private:
  struct Mad {
    mad::Packet packet;
    std::vector<std::uint8_t> payload;
  };

  void take(const mad::Packet& packet);
  void write_sysfs() const;

  fabric::Fabric& fabric_;
  Driver driver_;
  port::PortInfo info_;
  std::optional<test::TempFolder> sysfs_;
  bool is_up_ = true;
  std::map<Qpn, Qp*> qps_;
  ref::DataCounters counted_;
  EventQueue<Mad> mads_;
  std::optional<Mad> current_mad_;
};

}  // namespace fpgacm::fake
