// The connections of `listen`: it answers each request, and tells how it ended.
#pragma once

#include <map>

#include <fpgacm/host.hpp>

#include "cli/idle_qps.hpp"
#include "cli/options/shared.hpp"
#include "cli/output.hpp"

namespace fpgacm::cli {

class Acceptor {
 public:
  struct Plan {
    ServiceOptions serve;
    AcceptOptions accept;  ///< With no app, the connections are idle.
    bool echoes_datagrams = false;
    bool reuses_qps = false;
  };

  Acceptor(Host& host, Plan plan, Output& output);

  void serve_until_stopped();
  /// Refuses whoever asks meanwhile.
  void disconnect_all(Milliseconds timeout);

 private:
  void serve(Milliseconds timeout);
  void handle(const Event& event);
  Result<> answer(const Event& request);
  Result<Connection> accept(const Event& request);
  void report_end(const Event& last);
  void forget(const Event& last);

  Host& host_;
  Plan plan_;
  Output& output_;
  std::map<ConnectionId, Connection> connections_;
  /// Of each type, there are never more than the connections that were open at once.
  std::map<QpType, IdleQps> idle_qps_;
  bool stopping_ = false;
};

}  // namespace fpgacm::cli
