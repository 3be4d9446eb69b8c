#include "cli/acceptor.hpp"

#include <algorithm>
#include <chrono>
#include <tuple>
#include <utility>

#include "apps/test_apps.hpp"
#include "cli/reports/datagrams.hpp"
#include "cli/reports/report.hpp"
#include "cli/signals.hpp"
#include "host/api/access.hpp"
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
  if (!plan_.accept.qp.handshake_only) std::ignore = host::Access::core(host_)->adapter();
}

void Acceptor::serve_until_stopped() {
  host::Core& core = *host::Access::core(host_);
  core.add_pump(*this, /*own_thread=*/false);
  while (!stop_requested() && output_.health() && host_.health()) {
    if (const auto event = host_.wait(kHealthInterval)) handle(*event);
  }
  core.remove_pump(*this);
}

void Acceptor::disconnect_all(Milliseconds timeout) {
  using Clock = std::chrono::steady_clock;
  stopping_ = true;
  for (auto& [id, connection] : connections_) connection.start_disconnect();
  const auto deadline = Clock::now() + timeout;
  while (!connections_.empty() && Clock::now() < deadline) {
    const auto left = std::chrono::ceil<Milliseconds>(deadline - Clock::now());
    if (const auto event = host_.wait(left)) handle(*event);
  }
}

void Acceptor::pump(Time now) {
  show_datagrams(host_, output_, plan_.echoes_datagrams);
  for (auto& [id, runner] : runners_) {
    // A fault closes the connection, and is still to be told.
    if (!is_up(id) && !runner.has_fault()) continue;
    const Result<> served = runner.service(now);
    if (!served) report_failed(output_, static_cast<std::uint64_t>(id), served.error());
    if (!served || runner.finished()) connections_.at(id).start_disconnect();
  }
}

Time Acceptor::next_deadline() const {
  Time next = kNever;
  for (const auto& [id, runner] : runners_) {
    if (is_up(id)) next = std::min(next, runner.next_deadline());
  }
  return next;
}

std::vector<int> Acceptor::descriptors() const {
  std::vector<int> all;
  for (const auto& [id, runner] : runners_) {
    if (runner.descriptor() >= 0 && is_up(id)) all.push_back(runner.descriptor());
  }
  return all;
}

bool Acceptor::is_up(ConnectionId id) const {
  return connections_.at(id).state() == Connection::State::kEstablished;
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
      // An app has told of its queue pair's failure already.
      if (event.error && is_fault(*event.error) && !runners_.contains(event.connection)) {
        report_failed(output_, number, *event.error);
      }
      report_disconnected(output_, number);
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
  // An app sends, and an XRC target cannot.
  const bool target = type == QpType::kXrc && !plan_.accept.qp.handshake_only;
  const data::AppFactory app = target ? data::open_discard : plan_.app;
  auto connection = app ? accept_with_app(request, app) : accept_idle(request);
  if (connection) {
    connections_.emplace(request.connection, std::move(*connection));
    return {};
  }
  runners_.erase(request.connection);
  std::ignore = host_.reject(request.connection);  // It may be gone already.
  return connection.error();
}

Result<Connection> Acceptor::accept_idle(const Event& request) {
  AcceptOptions options = plan_.accept;
  if (!options.qp.handshake_only) {
    const QpType type = request.info.qp.type;
    auto qp = idle_qps_[type].take(host_, type);
    if (!qp) return qp.error();
    options.qp.queue_pair = std::move(*qp);
  }
  return host_.start_accept(request.connection, options);
}

Result<Connection> Acceptor::accept_with_app(const Event& request, const data::AppFactory& app) {
  const auto qp = host_.create_qp({.type = request.info.qp.type, .role = Role::kPassive});
  if (!qp) return qp.error();
  const auto& endpoint = host::Access::endpoint(*qp);
  auto opened = app(*endpoint, request.info.private_data);
  if (!opened) return opened.error();
  AcceptOptions options = plan_.accept;
  options.qp.queue_pair = *qp;
  if (!opened->private_data.empty()) options.private_data = opened->private_data;
  if (opened->app) runners_.try_emplace(request.connection, endpoint, std::move(opened->app));
  return host_.start_accept(request.connection, options);
}

void Acceptor::forget(const Event& last) {
  runners_.erase(last.connection);
  const auto ended = connections_.extract(last.connection);
  const QpType type = last.info.qp.type;
  if (ended && plan_.reuses_qps && type != QpType::kXrc) idle_qps_[type].keep(ended.mapped());
}

}  // namespace fpgacm::cli
