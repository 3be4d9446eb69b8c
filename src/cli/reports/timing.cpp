#include "cli/reports/timing.hpp"

#include <vector>

#include "cli/reports/report.hpp"
#include "text/format.hpp"

namespace fpgacm::cli {

void report_timing(const std::deque<Step>& steps, std::size_t count, Output& output) {
  const auto us = [](Duration length) { return static_cast<double>(length.count()) / 1e3; };
  const auto each = [&](Duration length) { return us(length) / static_cast<double>(count); };
  std::string words = fmt::format("{:<13}{:>12}{:>12}{:>12}{:>12}\n", "step", "total ms", "max ms",
                                  "min us", "us / conn");
  std::vector<text::Json> rows;
  Duration total{};
  for (const Step& step : steps) {
    total += step.total;
    words +=
        fmt::format("{:<13}{:>12.2f}{:>12.2f}{:>12.2f}{:>12.2f}\n", step.name, us(step.total) / 1e3,
                    us(step.longest) / 1e3, us(step.shortest), each(step.total));
    rows.push_back(text::Json{}
                       .add("name", step.name)
                       .add("total_ns", step.total.count())
                       .add("max_ns", step.longest.count())
                       .add("min_ns", step.shortest.count()));
  }
  words += fmt::format("{} set up and torn down in {}: {:.0f} a second", count,
                       text::duration(total), 1e6 / each(total));
  output.result(
      event("timing").add("connections", count).add("total_ns", total.count()).add("steps", rows),
      words);
}

}  // namespace fpgacm::cli
