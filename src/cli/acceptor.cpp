#include "cli/acceptor.hpp"

#include <chrono>
#include <tuple>
#include <utility>

#include "cli/reports/datagrams.hpp"
#include "cli/reports/report.hpp"
#include "cli/signals.hpp"
#include "text/format.hpp"

namespace fpgacm::cli {
namespace {

// A port that fails raises no event, so we look now and then.
constexpr Milliseconds kHealthInterval{1000};

bool is_fault(const Error& error) {
  return error.code == ErrorCode::kProtocol || error.code == ErrorCode::kSystem;
}

}  // namespace

Acceptor::Acceptor(Host& host, Plan plan, Output& output)
    : host_(host), plan_(std::move(plan)), output_(output) {
  // So that the first peer need not wait for it. If it fails, each request is told why.
  std::ignore = host_.prepare(/*with_queue_pairs=*/!plan_.accept.qp.handshake_only);
}

void Acceptor::serve_until_stopped() {
  const auto can_go_on = [this] {
    return connections_.empty() ? static_cast<bool>(host_.health()) : !host_.port_is_gone();
  };
  while (!stop_requested() && output_.health() && can_go_on()) serve(kHealthInterval);
}

void Acceptor::disconnect_all(Milliseconds timeout) {
  using Clock = std::chrono::steady_clock;
  stopping_ = true;
  for (auto& [id, connection] : connections_) connection.start_disconnect();
  const auto deadline = Clock::now() + timeout;
  while (!connections_.empty() && Clock::now() < deadline) {
    serve(std::chrono::ceil<Milliseconds>(deadline - Clock::now()));
  }
}

void Acceptor::serve(Milliseconds timeout) {
  if (const auto event = host_.wait(timeout)) return handle(*event);
  show_datagrams(host_, output_, plan_.echoes_datagrams);
}

void Acceptor::handle(const Event& event) {
  const auto number = static_cast<std::uint64_t>(event.connection);
  switch (event.kind) {
    case Event::Kind::kRequest:
      if (const auto answered = answer(event); !answered) {
        report_failed(output_, number, answered.error());
      }
      break;
    case Event::Kind::kEstablished: report_established(output_, number, event.info); break;
    case Event::Kind::kFailed:
      report_failed(output_, number, event.error.value_or(Error{}));
      forget(event);
      break;
    case Event::Kind::kDisconnected:
      report_end(event);
      forget(event);
      break;
  }
}

Result<> Acceptor::answer(const Event& request) {
  const QpType type = request.info.qp.type;
  if (stopping_) return host_.reject(request.connection);
  if (!plan_.serve.accepts(type)) {
    if (auto rejected = host_.reject(request.connection); !rejected) return rejected;
    return Error{ErrorCode::kRejected,
                 fmt::format("the peer asked for {}, which --qp-type leaves out", type)};
  }
  auto connection = accept(request);
  if (connection) {
    connections_.emplace(request.connection, std::move(*connection));
    return {};
  }
  std::ignore = host_.reject(request.connection);  // It may have been refused already, or be gone.
  return connection.error();
}

Result<Connection> Acceptor::accept(const Event& request) {
  const QpType type = request.info.qp.type;
  AcceptOptions options = plan_.accept;
  const bool is_idle = !options.qp.app && !options.qp.handshake_only;
  if (is_idle && type == QpType::kXrc) {
    options.qp.app = App::discard();
  } else if (is_idle) {
    auto qp = idle_qps_[type].take(host_, type);
    if (!qp) return qp.error();
    options.qp.queue_pair = std::move(*qp);
  }
  return host_.start_accept(request.connection, options);
}

void Acceptor::report_end(const Event& last) {
  const auto number = static_cast<std::uint64_t>(last.connection);
  const AppStatus app = connections_.at(last.connection).app_status();
  // Once we have disconnected, a DREP that does not come is no failure.
  const bool app_was_cut = plan_.accept.qp.app && !app.finished && !stopping_;
  if (last.error && (app_was_cut || is_fault(*last.error))) {
    report_failed(output_, number, *last.error);
  }
  if (app.dropped) report_dropped(output_, number, *app.dropped);
  report_disconnected(output_, number);
}

void Acceptor::forget(const Event& last) {
  const auto ended = connections_.extract(last.connection);
  const QpType type = last.info.qp.type;
  if (ended && plan_.reuses_qps && type != QpType::kXrc) idle_qps_[type].keep(ended.mapped());
}

}  // namespace fpgacm::cli
