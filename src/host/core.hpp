// A Host's insides and its event loop, shared by the Host and its Connections.
#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <utility>
#include <vector>

#include <fpgacm/host.hpp>

#include "host/apps.hpp"
#include "host/backend/driver.hpp"
#include "host/common/loop.hpp"
#include "host/datagrams.hpp"
#include "host/liveness.hpp"
#include "host/resolve/await.hpp"
#include "host/resolve/registry.hpp"
#include "host/workers.hpp"

namespace fpgacm::host {

/// Work on top of connections that goes on whenever the Host is served.
class Pump {
 public:
  virtual void pump(Time now) = 0;
  [[nodiscard]] virtual Time next_deadline() const = 0;

 protected:
  ~Pump() = default;
};

/// Every function but `lock` and `wake` needs the lock.
class Core final : private Served {
 public:
  Core(std::unique_ptr<port::Transport> transport, const HostOptions& options, std::uint64_t seed);

  /// Starts the back end at its first use: resolving alone must not claim the port's CM. Only
  /// then can `auto` choose between umad and kernel.
  Result<Driver*> driver();
  /// The same for what makes queue pairs.
  Result<data::Adapter*> adapter();
  /// Cancels or disconnects, unless that is under way.
  void close(Session& session, Time deadline);
  /// Stops its queue pair and closes it, for this cause.
  void fail(Session& session, Error cause);
  /// Closes the connection if its peer is silent for that long. Its endpoint must be able to probe.
  void watch_liveness(Session& session, Milliseconds limit);
  /// The oldest request that has not been polled.
  Result<Session*> await_request(Time deadline);
  /// Until `remove_pump`. With `own_thread`, it runs even while the user is away, if time is real.
  void add_pump(Pump& pump, bool own_thread);
  void remove_pump(Pump& pump) { std::erase(pumps_, &pump); }
  [[nodiscard]] bool port_is_gone() const { return loop_.port_is_gone(); }

  [[nodiscard]] Lock lock() const { return loop_.lock(); }
  Loop& loop() { return loop_; }
  /// Does what is due, and never blocks.
  void service() { loop_.service(); }
  /// Serves and sleeps until `done`. False at the deadline, on a wake, or if the port has gone.
  bool run_until(const std::function<bool()>& done, Time deadline = kNever) {
    return loop_.run_until(done, deadline);
  }
  /// Why `run_until` gave up before its deadline.
  [[nodiscard]] Error interruption() const { return loop_.interruption(); }
  [[nodiscard]] Time next_deadline() const override;
  [[nodiscard]] Time deadline_after(Milliseconds timeout) const;
  [[nodiscard]] std::vector<int> descriptors() const;
  /// For `Host::poll` and `Host::poll_timeout`: one turn of a loop of the user's own.
  void serve_own_loop();
  [[nodiscard]] Duration own_loop_sleep();
  [[nodiscard]] std::vector<Counter> counters() const;

  [[nodiscard]] Exchange exchange() const { return options_.exchange.kind; }
  [[nodiscard]] bool has_cm() const { return options_.exchange.kind == Exchange::kCm; }
  [[nodiscard]] Backend backend() const { return options_.backend; }
  [[nodiscard]] port::Transport& transport() const { return *transport_; }
  Environment environment();
  Resolver& resolver() { return resolver_; }
  Registry& registry() { return registry_; }
  Datagrams& datagrams() { return datagrams_; }
  Apps& apps() { return apps_; }
  Sessions& sessions() { return sessions_; }
  port::PortHealth& port_health() { return port_health_; }
  [[nodiscard]] const Log& log() const { return log_; }
  Workers& workers() { return workers_; }

 private:
  Result<> start_engine();
  Result<> start_kernel();
  void route(const mad::Packet& packet);
  void reject_unlisted_peers();
  void serve_adapter();
  void on_event(const data::AdapterEvent& event);
  void close_the_dead();
  void do_what_is_due() override;
  [[nodiscard]] std::vector<int> own_descriptors() const override;

  HostOptions options_;
  std::uint64_t seed_;
  Log log_;
  std::unique_ptr<port::Transport> transport_;
  std::unique_ptr<data::Adapter> adapter_;
  Workers workers_{options_, *transport_, seed_ + 4};
  Resolver resolver_;
  Registry registry_{*transport_, resolver_, log_};
  port::PortHealth port_health_{*transport_};
  Sessions sessions_{port_health_};
  Liveness liveness_{sessions_};
  Apps apps_{*this};
  std::vector<Pump*> pumps_;
  std::unique_ptr<Driver> driver_;
  Datagrams datagrams_{*this, seed_ + 3};
  std::uint64_t unclaimed_ = 0;  ///< Packets that came before any connect or listen.
  std::uint64_t not_allowed_ = 0;
  bool backlog_ = false;  ///< The last `service` may have left packets waiting.
  bool owes_virtual_sleep_ = false;
  bool fabric_is_still_ = false;
  Loop loop_{*this, *transport_};  // Last, so that its thread has ended before the rest goes.
};

template <class T, class Start>
Result<T> await_resolver(Core& core, Start start) {
  return await_resolver<T>(core.loop(), core.resolver(), std::move(start));
}

}  // namespace fpgacm::host
