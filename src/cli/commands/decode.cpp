#include "cli/command.hpp"
#include "cli/options/traces.hpp"
#include "cli/signals.hpp"
#include "tools/trace/printer.hpp"

namespace fpgacm::cli {
namespace {

// Under half of what a pipe holds, so that its reader works on one batch while we make the next.
constexpr std::size_t kBatchSize = std::size_t{30} << 10U;

class Decode final : public Command {
 public:
  void declare(Options& options) override {
    trace_.declare(options);
    options.flag("-v,--verbose", "Show every field", verbose_);
    options.flag("--data", "List data packets too", data_);
  }

  [[nodiscard]] bool is_live() const override { return false; }

  Result<> run(Output& output) override {
    using Style = trace::Printer::Style;
    std::string lines;
    trace_.read.before_waiting = [&] { flush(lines, output); };
    auto reader = trace_.open();
    if (!reader) return reader.error();
    trace::Printer printer{output.is_json() ? Style::kJson
                                            : (verbose_ ? Style::kFields : Style::kLine)};
    std::uint64_t mads = 0;
    while (const trace::Message* message = reader->next()) {
      if (stop_requested() || !output.health()) break;
      if (message->is_mad() || message->is_smp()) {
        ++mads;
        printer.print(*message, lines);
      } else if (data_) {
        printer.print_data(*message, lines);
      }
      if (lines.size() > kBatchSize && !flush(lines, output)) return {};
    }
    if (!flush(lines, output)) return {};
    if (stop_requested()) return Error{ErrorCode::kCancelled, "interrupted"};
    note_skipped(reader->tally(), mads);
    if (const auto cuts = describe_cuts(reader->tally())) Output::note(*cuts);
    return reader->outcome();
  }

 private:
  static bool flush(std::string& lines, Output& output) {
    output.batch(lines);
    lines.clear();
    return static_cast<bool>(output.health());
  }

  void note_skipped(const trace::Tally& tally, std::uint64_t mads) const {
    if (data_) {
      if (tally.other + tally.malformed == 0) return;
      return Output::note(fmt::format("skipped {} frames of other traffic and {} malformed",
                                      tally.other, tally.malformed));
    }
    if (tally.frames == mads && mads > 0) return;
    Output::note(fmt::format(
        "{} of {} frames are CM or SA messages or SMPs; skipped {} other RDMA packets, "
        "{} frames of other traffic and {} malformed",
        mads, tally.frames, tally.frames - mads - tally.other - tally.malformed - tally.too_short,
        tally.other, tally.malformed));
  }

  TraceOptions trace_;
  bool verbose_ = false;
  bool data_ = false;
};

const Registration<Decode> kDecode{"decode", "Print the CM and SA messages and the SMPs of a trace",
                                   "fpgacm decode capture.pcap -v"};

}  // namespace
}  // namespace fpgacm::cli
