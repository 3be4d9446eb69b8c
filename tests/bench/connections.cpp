// Connections with real queue pairs between two Linux guests, on each rig: fpgacm on umad at both
// ends, and cmtime on Linux's CM at both ends. Each time is the sum of the steps that its client
// prints.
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

struct Ends {
  test::Guest& client;
  test::Guest& server;
  std::string address;  // The server's, as the client is given it.
  std::string prefix;   // Of each program's command line.
};

Times time_ours(const Ends& ends, const std::string& count, const std::string& options) {
  const std::string program = ends.prefix + "'" FPGACM_PROGRAM "'";
  test::Process listener{
      in_guest(ends.server, ": >/run/log; " + program + " listen" + options + R"( >/run/log &
      trap 'kill $!; wait' TERM
      until grep -s listening /run/log; do sleep 0.1; done; wait)")};
  require(listener.wait_for_line("listening").has_value(), "fpgacm listens");
  const auto outcome =
      run_client(in_guest(ends.client, "exec " + program + " connect " + ends.address + options +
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
Times time_cmtime(const Ends& ends, const std::string& count) {
  test::Process listener{in_guest(ends.server, ends.prefix + R"(cmtime >/run/log &
      trap 'kill $!; wait' TERM
      until rdma resource show cm_id | grep LISTEN; do sleep 0.1; done; wait)")};
  require(listener.wait_for_line("LISTEN").has_value(), "cmtime listens");
  const auto outcome = run_client(
      in_guest(ends.client, "exec " + ends.prefix + "cmtime -s " + ends.address + " -c " + count));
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

// Linux's CM finds an InfiniBand peer through IPoIB. fpgacm goes by the GUID.
Ends prepare_ends(benchmark::State& state, bool is_native, bool for_cmtime) {
  const auto prepare = [&](auto* rig) {
    for (const int number : {1, 2}) {
      rig->guest(number).set_kernel_cm(for_cmtime);
      if (is_native && for_cmtime) rig->guest(number).set_ipoib(true);
    }
    test::Guest& server = rig->guest(2);
    const std::string native = for_cmtime ? server.ipoib_address() : server.guid();
    return Ends{rig->guest(1), server, is_native ? native : server.ipv4()};
  };
  return is_native ? prepare(native_rig_for(state)) : prepare(rig_for(state));
}

// With no options of ours, it is cmtime's turn.
void connections(benchmark::State& state, bool is_native, const char* options, bool is_warm) {
  auto ends = prepare_ends(state, is_native, options == nullptr);
  // QEMU translates a program's code again for each address that it is loaded at.
  if (is_warm) ends.prefix = "setarch --addr-no-randomize ";
  const auto time = [&](const std::string& count) {
    if (options == nullptr) return time_cmtime(ends, count);
    return time_ours(ends, count, std::string{" --transport umad "} + options);
  };
  // So that the programs are in the guests' caches, and each guest knows the other's address.
  time("1");
  while (state.KeepRunning()) {
    const Times times = time(std::to_string(state.range(0)));
    state.SetIterationTime(times.total_ms / 1e3);
    state.counters["connect_ms"] = times.connect_ms;
  }
}

const bool kConnectionRows = [] {
  for (const bool is_native : {false, true}) {
    const auto add = [&](const char* side, const char* options, bool is_warm) {
      const auto name = std::string{is_native ? "connections/native/" : "connections/roce/"} + side;
      return add_benchmark(
                 name,
                 [=](benchmark::State& state) { connections(state, is_native, options, is_warm); })
          ->Apply(timed_by_itself)
          ->Repetitions(kRuns);
    };
    add("ours", "", false)->Arg(1000)->Arg(1);
    add("cmtime", nullptr, false)->Arg(1000)->Arg(1);
    add("reuse", "--reuse", false)->Arg(1000);
    add("ours_warm", "", true)->Arg(1);
    add("cmtime_warm", nullptr, true)->Arg(1);
  }
  return true;
}();

}  // namespace
}  // namespace fpgacm::bench
