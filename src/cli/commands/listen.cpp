#include <chrono>
#include <map>
#include <tuple>

#include "cli/command.hpp"
#include "cli/report.hpp"
#include "cli/shared_options.hpp"
#include "cli/signals.hpp"
#include "mad/cm_messages.hpp"
#include "text/format.hpp"

namespace fpgacm::cli {
namespace {

// A port that fails raises no event, so we look now and then.
constexpr Milliseconds kHealthInterval{1000};

class Listen final : public Command {
 public:
  void declare(Options& options) override {
    serve_.declare(options);
    declare_private_data(options, accept_.private_data, "REP", sizeof(mad::Rep::private_data));
    declare_no_qp(options, accept_.qp);
    declare_timeout(options, timeout_, "peers when stopping");
    port_.declare(options);
  }

  Result<> run(Output& output) override {
    auto host = Host::open(port_.host_options());
    if (!host) return host.error();
    const std::vector<ServiceId> services = serve_.services();
    for (const ServiceId service : services) {
      if (auto listening = host->listen(service); !listening) return listening;
    }
    report_listening(output, host->port(), services);
    while (!stop_requested() && !fatal_ && output.health() && host->health()) {
      if (const auto event = host->wait(kHealthInterval)) handle(*host, *event, output);
    }
    disconnect_all(*host, output);
    return fatal_ ? Result<>{*fatal_} : host->health();
  }

 private:
  void handle(Host& host, const Event& event, Output& output) {
    const auto number = static_cast<std::uint64_t>(event.connection);
    switch (event.kind) {
      case Event::Kind::kRequest:
        if (const auto answered = answer(host, event); !answered) {
          report_failed(output, number, answered.error());
        }
        break;
      case Event::Kind::kEstablished: report_established(output, number, event.info); break;
      case Event::Kind::kFailed:
        report_failed(output, number, event.error.value_or(Error{}));
        connections_.erase(event.connection);
        break;
      case Event::Kind::kDisconnected:
        report_disconnected(output, number);
        connections_.erase(event.connection);
        break;
    }
  }

  Result<> answer(Host& host, const Event& request) {
    const QpType type = request.info.qp.type;
    if (stopping_) return host.reject(request.connection);
    if (!serve_.accepts(type)) {
      if (auto rejected = host.reject(request.connection); !rejected) return rejected;
      return Error{ErrorCode::kRejected,
                   fmt::format("the peer asked for {}, which --qp-type leaves out", type)};
    }
    auto connection = host.start_accept(request.connection, accept_);
    if (connection) {
      connections_.emplace(request.connection, std::move(*connection));
      return {};
    }
    // Our own options are at fault, so the next peer would fare no better.
    if (connection.error().code == ErrorCode::kUnsupported) fatal_ = connection.error();
    std::ignore = host.reject(request.connection);  // It may be gone already.
    return connection.error();
  }

  void disconnect_all(Host& host, Output& output) {
    using Clock = std::chrono::steady_clock;
    begin_shutdown();
    stopping_ = true;
    for (auto& [id, connection] : connections_) connection.start_disconnect();
    const auto deadline = Clock::now() + timeout_;
    while (!connections_.empty() && Clock::now() < deadline) {
      const auto left = std::chrono::ceil<Milliseconds>(deadline - Clock::now());
      if (const auto event = host.wait(left)) handle(host, *event, output);
    }
  }

  ServiceOptions serve_;
  AcceptOptions accept_;
  Milliseconds timeout_ = kDefaultTimeout;
  PortOptions port_;

  std::map<ConnectionId, Connection> connections_;
  std::optional<Error> fatal_;
  bool stopping_ = false;
};

const Registration<Listen> kListen{"listen", "Accept connections on this host until stopped",
                                   "fpgacm listen --service-id tcp:7471 --no-qp"};

}  // namespace
}  // namespace fpgacm::cli
