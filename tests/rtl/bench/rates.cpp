// rtl_rates NAME [MILLISECONDS]: prints the rates whose names start so, beside their targets.
// It exits with 1 if one is missed.
#include "rtl/bench/rates.hpp"

#include <cstdio>
#include <exception>
#include <string>
#include <string_view>

#include "rtl/bench/bench.hpp"
#include "text/format.hpp"

namespace fpgacm::board::bench {
namespace {

bool is_met(const Rate& rate) {
  const Outcome outcome = run({CIRCUITS "/bench_rates.so", kPeriod100G, kByte100G}, rate.scenario);
  const double gbps = payload_rate(rate.scenario, outcome);
  const std::string words = fmt::format("{}: Gb/s at {}, over {} ms", rate.name, rate.words,
                                        rate.scenario.duration / 1ms);
  fmt::print("{:<68}{:>8.1f}   at least {}: {}\n", words, gbps, rate.target,
             gbps >= rate.target ? "met" : "MISSED");
  return gbps >= rate.target;
}

int print_rates(std::string_view prefix, std::chrono::milliseconds duration) {
  int status = 2;
  for (Rate rate : kRates) {
    if (!std::string_view{rate.name}.starts_with(prefix)) continue;
    if (duration > 0ms) rate.scenario.duration = duration;
    status = is_met(rate) && status != 1 ? 0 : 1;
  }
  if (status == 2) fmt::print(stderr, "the rates are rate-clean, rate-loss and rate-acks\n");
  return status;
}

}  // namespace
}  // namespace fpgacm::board::bench

int main(int count, char** arguments) {
  try {
    return fpgacm::board::bench::print_rates(
        count > 1 ? arguments[1] : "",
        std::chrono::milliseconds{count > 2 ? std::stoi(arguments[2]) : 0});
  } catch (const std::exception& error) {
    std::fprintf(stderr, "rtl_rates: %s\n", error.what());
    return 1;
  }
}
