// Connections with real queue pairs between two Linux guests: fpgacm on umad at both ends, and
// cmtime on Linux's CM at both ends. Each time is the sum of the steps that its client prints.
#include <nlohmann/json.hpp>
#include <regex>

#include "bench/guests.hpp"

namespace fpgacm::bench {
namespace {

struct Times {
  double total_ms = 0;
  double connect_ms = 0;  // From the address to the RTU, without making the queue pair.
};

test::Outcome run_client(const test::Launch& launch) {
  return must(test::Process{launch}.finish(std::chrono::minutes{10}));
}

// What the connections are made with.
enum class Maker : std::uint8_t { kOurs, kOursWithoutQps, kCmtime };

Times time_ours(const test::Guest& client, const test::Guest& server, const std::string& count,
                const std::string& options) {
  const std::string program = "'" FPGACM_PROGRAM "'";
  test::Process listener{
      in_guest(server, ": >/run/log; " + program + " listen" + options + R"( >/run/log &
      trap 'kill $!; wait' TERM
      until grep -s listening /run/log; do sleep 0.1; done; wait)")};
  require(listener.wait_for_line("listening").has_value(), "fpgacm listens");
  const auto outcome =
      run_client(in_guest(client, "exec " + program + " connect " + server.ipv4() + options +
                                      " --json --timeout 60000 --count " + count));
  listener.stop();
  const auto timing = nlohmann::json::parse(outcome.out);
  Times times{.total_ms = timing.at("total_ns").get<double>() / 1e6};
  for (const auto& step : timing.at("steps")) {
    if (step.at("name") == "resolve path" || step.at("name") == "connect") {
      times.connect_ms += step.at("total_ns").get<double>() / 1e6;
    }
  }
  return times;
}

// librdmacm writes the first queue pair's completion queue into the attributes that cmtime uses for
// all. So they share it, and a server fails its second client: each run has its own.
Times time_cmtime(const test::Guest& client, const test::Guest& server, const std::string& count) {
  test::Process listener{in_guest(server, R"(cmtime >/run/log &
      trap 'kill $!; wait' TERM
      until rdma resource show cm_id | grep LISTEN; do sleep 0.1; done; wait)")};
  require(listener.wait_for_line("LISTEN").has_value(), "cmtime listens");
  const auto outcome =
      run_client(in_guest(client, "exec cmtime -s " + server.ipv4() + " -c " + count));
  listener.stop();
  // It goes on after a failure, and shows this as the minimum of a step that nothing reached.
  require(outcome.err.empty() && !std::regex_search(outcome.out, std::regex{"error|1000000000.00"}),
          "cmtime had no error");
  Times times;
  const std::regex row{R"(([a-z ]+?) *: +([0-9.]+) .*)"};
  for (const std::string& line : test::lines_of(outcome.out)) {
    std::smatch match;
    if (!std::regex_match(line, match, row)) continue;
    times.total_ms += std::stod(match[2]);
    if (match[1] == "connect" || match.str(1).starts_with("resolve"))
      times.connect_ms += std::stod(match[2]);
  }
  require(times.connect_ms > 0, "cmtime's table is in the form of rdma-core 44");
  return times;
}

void connections(benchmark::State& state, Maker maker) {
  test::Rig* rig = rig_for(state);
  if (rig == nullptr) return;
  test::Guest& client = rig->guest(1);
  test::Guest& server = rig->guest(2);
  client.set_kernel_cm(maker == Maker::kCmtime);
  server.set_kernel_cm(maker == Maker::kCmtime);
  const auto time = [&](const std::string& count) {
    if (maker == Maker::kCmtime) return time_cmtime(client, server, count);
    return time_ours(client, server, count,
                     maker == Maker::kOurs ? " --transport umad" : " --transport umad --no-qp");
  };
  // So that the programs are in the guests' caches, and each guest knows the other's MAC address.
  time("1");
  while (state.KeepRunning()) {
    const Times times = time(std::to_string(state.range(0)));
    state.SetIterationTime(times.total_ms / 1e3);
    state.counters["connect_ms"] = times.connect_ms;
  }
}

void a_thousand(benchmark::internal::Benchmark* benchmark) {
  benchmark->Apply(timed_by_itself)->Arg(1000)->Repetitions(kRuns);
}

BENCHMARK_CAPTURE(connections, ours, Maker::kOurs)
    ->Name("connections/ours")
    ->Apply(a_thousand)
    ->Arg(1);
BENCHMARK_CAPTURE(connections, no_qp, Maker::kOursWithoutQps)
    ->Name("connections/no_qp")
    ->Apply(a_thousand);
BENCHMARK_CAPTURE(connections, cmtime, Maker::kCmtime)
    ->Name("connections/cmtime")
    ->Apply(a_thousand)
    ->Arg(1);

}  // namespace
}  // namespace fpgacm::bench
