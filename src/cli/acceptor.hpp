// The connections of `listen`: it answers each request, runs its app, and tells how it ended.
#pragma once

#include <map>
#include <vector>

#include <fpgacm/host.hpp>

#include "apps/app_runner.hpp"
#include "cli/idle_qps.hpp"
#include "cli/options/apps.hpp"
#include "cli/options/shared.hpp"
#include "cli/output.hpp"
#include "host/core.hpp"

namespace fpgacm::cli {

class Acceptor final : host::Pump {
 public:
  struct Plan {
    ServiceOptions serve;
    AcceptOptions accept;
    data::AppFactory app;  ///< Without one, the connections are idle.
    bool echoes_datagrams = false;
    bool reuses_qps = false;
  };

  Acceptor(Host& host, Plan plan, Output& output);

  void serve_until_stopped();
  /// Refuses whoever asks meanwhile.
  void disconnect_all(Milliseconds timeout);

 private:
  void pump(Time now) override;
  [[nodiscard]] Time next_deadline() const override;
  [[nodiscard]] std::vector<int> descriptors() const override;

  void handle(const Event& event);
  Result<> answer(const Event& request);
  Result<Connection> accept_idle(const Event& request);
  Result<Connection> accept_with_app(const Event& request, const data::AppFactory& app);
  void forget(const Event& last);
  [[nodiscard]] bool is_up(ConnectionId id) const;

  Host& host_;
  Plan plan_;
  Output& output_;
  std::map<ConnectionId, Connection> connections_;
  std::map<ConnectionId, data::AppRunner> runners_;
  /// Of each type, there are never more than the connections that were open at once.
  std::map<QpType, IdleQps> idle_qps_;
  bool stopping_ = false;
};

}  // namespace fpgacm::cli
