#include <algorithm>
#include <filesystem>
#include <iterator>
#include <set>
#include <string>
#include <vector>

#include <fpgacm/run.hpp>

#include "cli/command.hpp"
#include "cli/options/shared.hpp"
#include "cli/reports/run.hpp"
#include "cli/signals.hpp"
#include "recording/index/lines.hpp"
#include "text/format.hpp"

namespace fpgacm::cli {
namespace {

namespace fs = std::filesystem;

class Verify final : public Command {
 public:
  void declare(Options& options) override {
    options.repeated({"PATH", "", "Files that --receive saved, their indexes, or folders of them"},
                     paths_, parse_name);
  }

  [[nodiscard]] bool is_live() const override { return false; }

  Result<> run(Output& output) override {
    Result<> verdict = check(output);
    output.set_live(!verdict);  // The `error` event has no time in the recording, so it takes ours.
    return verdict;
  }

 private:
  Result<> check(Output& output) const {
    if (paths_.empty())
      return text::invalid_argument("PATH is required", "Name a recording, or a folder of them");
    die_on_stop();  // It only reads.
    const auto runs = open_runs_among(paths_);
    if (!runs) return text::invalid_argument(runs.error().cause, text::Advice::of(runs.error()));
    note_files_left_out(*runs);
    std::size_t failures = 0;
    for (const Run& each : *runs) {
      std::vector<std::string> damage;
      for (const RunFile& file : each.files)
        std::ranges::move(find_damage(file), std::back_inserter(damage));
      report_run(output, each, damage);
      if (!each.complete() || !damage.empty()) ++failures;
      if (!output.health()) return {};  // It is reported on the way out.
    }
    if (failures == 0) return {};
    return Error{ErrorCode::kIncomplete,
                 runs->size() == 1 ? "something is missing, in doubt or damaged"
                                   : fmt::format("something is missing, in doubt or damaged in {} "
                                                 "of {} runs",
                                                 failures, runs->size())};
  }

  void note_files_left_out(const std::vector<Run>& runs) const {
    std::set<fs::path> taken;
    std::error_code absent;
    for (const Run& each : runs) {
      for (const RunFile& file : each.files) taken.insert(fs::weakly_canonical(file.path, absent));
    }
    for (const std::string& path : paths_) {
      if (!fs::is_regular_file(path, absent) || path.ends_with(recording::kIndexEnding) ||
          taken.contains(fs::weakly_canonical(path, absent)))
        continue;
      Output::note(text::quote(path) + " does not look like a recording, and is not checked");
    }
  }

  std::vector<std::string> paths_;
};

const Registration<Verify> kVerify{"verify", "Check a recording's checksums, and say what it lacks",
                                   "fpgacm verify run/"};

}  // namespace
}  // namespace fpgacm::cli
