// RDMA WRITEs of 64 KiB from one Linux guest to the other: a stream, and perftest's ib_write_bw.
#include <nlohmann/json.hpp>
#include <regex>

#include "bench/guests.hpp"
#include "bench/rate.hpp"

namespace fpgacm::bench {
namespace {

constexpr int kSeconds = 3;

double stream_on_verbs(const test::Guest& receiver, const test::Guest& sender) {
  test::Process listener{sender.command(
      {FPGACM_PROGRAM, "listen", "--transport", "kernel", "--send-pattern", "--json"})};
  require(listener.wait_for_line("listening").has_value(), "fpgacm listens");
  const auto outcome = must(receiver.run({FPGACM_PROGRAM, "connect", sender.ipv4(), "--transport",
                                          "kernel", "--receive", "/dev/null", "--json", "--timeout",
                                          "20000", "--duration", std::to_string(kSeconds)}));
  listener.stop();
  for (const std::string& line : test::lines_of(outcome.out)) {
    const auto event = nlohmann::json::parse(line);
    if (event.at("event") == "received") return event.at("bytes").get<double>() / kSeconds;
  }
  return 0;
}

double ib_write_bw(const test::Guest& receiver, const test::Guest& sender) {
  // Its default of 128 WRITEs at once can take longer than the whole run.
  const std::string command =
      "ib_write_bw -R -F -s 65536 -t 8 -Q 1 -D " + std::to_string(kSeconds + 1);
  test::Process server{in_guest(receiver, command + R"( >/run/log &
      until rdma resource show cm_id | grep LISTEN; do sleep 0.1; done; wait)")};
  require(server.wait_for_line("LISTEN").has_value(), "ib_write_bw listens");
  const auto outcome = must(test::run(in_guest(sender, command + " " + receiver.ipv4())));
  server.finish();
  std::smatch row;  // Bytes, iterations, peak and average.
  require(std::regex_search(outcome.out, row, std::regex{R"(65536 +\d+ +[0-9.]+ +([0-9.]+))"}),
          "ib_write_bw's table is in the form of perftest 4.5");
  return std::stod(row[1]) * (1U << 20U);
}

void verbs(benchmark::State& state, double (*rate)(const test::Guest&, const test::Guest&)) {
  test::Rig* rig = rig_for(state);
  if (rig == nullptr) return;
  rig->guest(1).set_kernel_cm(true);
  rig->guest(2).set_kernel_cm(true);
  while (state.KeepRunning()) report_rate(state, rate(rig->guest(1), rig->guest(2)));
}

BENCHMARK_CAPTURE(verbs, ours, stream_on_verbs)
    ->Name("verbs/ours")
    ->Apply(timed_by_itself)
    ->Repetitions(kRuns);
BENCHMARK_CAPTURE(verbs, perftest, ib_write_bw)
    ->Name("verbs/perftest")
    ->Apply(timed_by_itself)
    ->Repetitions(kRuns);

}  // namespace
}  // namespace fpgacm::bench
