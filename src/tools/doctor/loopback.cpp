// The self-test: a port connects to itself, with each type of queue pair in turn.
#include <algorithm>
#include <bit>
#include <chrono>
#include <random>

#include "port/udp/socket_group.hpp"
#include "port/umad/choice.hpp"
#include "text/format.hpp"
#include "tools/doctor/doctor.hpp"
#include "tools/doctor/transfers.hpp"
#include "tools/doctor/versions.hpp"

namespace fpgacm::doctor {
namespace {

constexpr std::size_t kLargestWindow = std::size_t{512} << 10U;

// On udp it must fit a socket's buffer, where each packet costs more than its size.
std::size_t window_for(Backend backend) {
  if (backend != Backend::kUdp) return kLargestWindow;
  return std::min<std::size_t>(kLargestWindow,
                               std::bit_floor<unsigned>(port::granted_socket_buffer() / 2));
}

// Above the ports that Linux gives out, so that it disturbs no listener that is running.
std::uint16_t unusual_port() {
  std::random_device entropy;
  return std::uniform_int_distribution<std::uint16_t>{61'000, 65'535}(entropy);
}

Finding passed(QpKind kind, Backend backend, const Transfer& moved) {
  const double seconds = std::chrono::duration<double>{moved.time}.count();
  const double bits_a_second = 8 * static_cast<double>(moved.bytes) / seconds;
  const bool is_stream = kind == QpKind::kRc || kind == QpKind::kUc;
  Finding finding{
      name_of(kind), true,
      fmt::format("{} of {} bytes verified in {}: {:.3f} Gb/s, at MTU {}, through {}",
                  is_stream ? "a stream" : "messages", moved.bytes, text::duration(moved.time),
                  bits_a_second / 1e9, mtu_bytes(moved.mtu), to_string(backend))};
  finding.facts.add("result", "passed").add("transport", backend).add("bytes", moved.bytes);
  finding.facts.add("bits_per_second", static_cast<std::uint64_t>(bits_a_second))
      .add("mtu", mtu_bytes(moved.mtu));
  return finding;
}

Finding not_passed(QpKind kind, const char* outcome, const Error& why) {
  Finding finding = problem(name_of(kind), why);
  finding.summary = fmt::format("{}: {}", outcome, why.cause);
  if (finding.next_step.empty()) finding.next_step = "Run it again with -v, which tells each step";
  finding.facts.add("result", outcome);
  return finding;
}

// Each type has a Host of its own, so that one which fails leaves nothing to the next.
void test_type(const HostOptions& options, QpKind kind, Milliseconds timeout, Examination& result) {
  const auto fail = [&](const Error& why) {
    result.findings.push_back(not_passed(kind, "failed", why));
    if (!result.verdict) return;
    result.verdict = Error{
        why.code == ErrorCode::kInvalidArgument ? ErrorCode::kUnsupported : why.code,
        fmt::format("the self-test failed on {}: {}", name_of(kind), why.cause),
        "See that 'fpgacm doctor' finds this host ready. If it does, report all of these lines"};
  };
  auto host = Host::open(options);
  if (!host) return fail(host.error());
  if (const auto made = make_queue_pair(*host, kind); !made) {
    if (made.error().code != ErrorCode::kUnsupported) return fail(made.error());
    return result.findings.push_back(not_passed(kind, "missing", made.error()));
  }
  const auto moved = transfer(
      {*host, host->port().gid, unusual_port(), window_for(options.backend), timeout}, kind);
  if (!moved) return fail(moved.error());
  result.findings.push_back(passed(kind, host->port().backend, *moved));
}

// A run on udp says nothing of an adapter, so `auto` never falls back to it here.
Result<port::UmadPort> port_to_test(const HostOptions& options) {
  const port::PortChoice choice =
      port::choose_port({.ca = options.ca, .port = options.port, .bind = options.bind});
  if (choice.port) return choice.port;
  const Error& why = choice.port.error();
  return text::error(why.code, "there is no adapter to test: " + why.cause,
                     text::advice("{}. To test the udp transport instead, give {}",
                                  text::Advice::of(why), OptionId::kTransportUdp));
}

// Adds the versions, and gives the options with the port settled.
Result<HostOptions> settle_port(HostOptions options, Examination& result) {
  if (options.backend == Backend::kUdp) {
    result.findings.push_back(software_finding(nullptr));
    if (!options.bind || options.bind->is_zero() || options.bind == Gid::from_ipv4(INADDR_ANY))
      options.bind = Gid::from_ipv4(INADDR_LOOPBACK);
    options.allowed_peers = {*options.bind};
    return options;
  }
  const auto port = port_to_test(options);
  result.findings.push_back(software_finding(port ? &port->info : nullptr));
  if (!port) return port.error();
  result.findings.push_back(adapter_finding(port->info));
  options.ca = port->info.ca;
  options.port = port->info.number;
  options.allowed_peers = {port->info.gid};
  return options;
}

Result<> can_start(const HostOptions& options) {
  auto host = Host::open(options);
  return host ? host->prepare() : host.error();
}

}  // namespace

Examination examine_loopback(const HostOptions& options, Milliseconds timeout) {
  Examination result;
  const auto settled = settle_port(options, result);
  result.verdict = settled ? can_start(*settled) : settled.error();
  if (!result.verdict) return result;
  for (const QpKind kind : kQpKinds) test_type(*settled, kind, timeout, result);
  return result;
}

}  // namespace fpgacm::doctor
