#include <fmt/ranges.h>

#include <array>
#include <bit>
#include <filesystem>
#include <span>

#include "cli/command.hpp"
#include "cli/options/traces.hpp"
#include "recording/files.hpp"
#include "text/parse.hpp"
#include "tools/export/diagram.hpp"
#include "tools/export/packages.hpp"
#include "tools/export/vector_files.hpp"

namespace fpgacm::cli {
namespace {

struct Format {
  std::string_view name;
  std::string_view file;
  std::string (*make)(const exports::Words&);
  std::string_view mark = "from 'fpgacm export'";  ///< By which an earlier file is known.
};

template <std::string (*kMake)()>
std::string wordless(const exports::Words& /*words*/) {
  return kMake();
}

constexpr auto kFormats = std::to_array<Format>({
    {"c", "fpgacm_wire.h", wordless<exports::c_header>},
    {"sv", "fpgacm_wire_pkg.sv", wordless<exports::systemverilog_package>},
    {"vhdl", "fpgacm_wire_pkg.vhd", wordless<exports::vhdl_package>},
    {"mermaid", "states.mmd", wordless<exports::state_diagram>, "stateDiagram-v2\n  [*] --> "},
    {"json", "vectors.json", wordless<exports::vectors_json>, R"("kind":"device","ca_guid")"},
    {"steps", "steps.hex", wordless<exports::steps_memory>},
    {"stimulus", "stimulus.hex", exports::stimulus_memory},
    {"expected", "expected.hex", exports::expected_memory},
    {"mask", "mask.hex", exports::mask_memory},
    {"icrc", "icrc.hex", exports::icrc_memory},
    {"icrc-index", "icrc-index.hex", wordless<exports::icrc_index_memory>},
});

Choice<const Format*> formats() {
  Choice<const Format*> all;
  for (const Format& format : kFormats) all.add(format.name, &format);
  return all;
}

std::string format_names() { return fmt::format("{}", fmt::join(formats().names(), ", ")); }

Result<std::size_t> parse_word_bits(std::string_view text) {
  const auto bits = text::parse_number(text, "the width", 8, mad::kMadSize * 8);
  if (!bits) return bits.error();
  if (!std::has_single_bit(*bits)) {
    return text::invalid_argument(text::quote(text) + " is not a power of two");
  }
  return static_cast<std::size_t>(*bits / 8);
}

Result<> write_file(const std::string& path, std::string_view content) {
  const auto file = recording::OutputFile::create(path);
  if (!file) return file.error();
  return (*file)->finish_with(content);
}

class Export final : public Command {
 public:
  void declare(Options& options) override {
    options.value({"FORMAT", "", format_names()}, format_, formats());
    options.value({"--out", "DIR", "Write files there: every format, unless one is named"}, folder_,
                  parse_folder);
    options.value({"--word-bits", "N", "Of $readmemh words: 8, 16, ... 2048 (default 32)"},
                  word_bytes_, parse_word_bits);
    options.value({"--word-order", "ORDER", "big (default), or little as on AXI4-Stream"}, order_,
                  word_orders());
  }

  [[nodiscard]] bool is_live() const override { return false; }

  Result<> run(Output& output) override {
    if (!folder_.empty()) return write_files(output);
    if (format_ == nullptr) {
      return text::invalid_argument("no format was given",
                                    "Give --out DIR for all, or one of " + format_names());
    }
    const std::string content = make(*format_);
    const std::string_view lines = std::string_view{content}.substr(0, content.size() - 1);
    if (format_->name == "json") {
      output.line(lines);
    } else {
      output.result(text::Json{}.add("format", format_->name).add("text", content), lines);
    }
    return {};
  }

 private:
  [[nodiscard]] std::string make(const Format& format) const {
    return format.make({word_bytes_, order_ == trace::WordOrder::kLittle});
  }

  [[nodiscard]] std::string path_of(const Format& format) const {
    return std::filesystem::path{folder_} / format.file;
  }

  Result<> write_files(Output& output) const {
    std::error_code failure;
    std::filesystem::create_directories(folder_, failure);
    if (failure) {
      return text::invalid_argument(
          fmt::format("cannot make the folder {}: {}", text::quote(folder_), failure.message()));
    }
    const auto chosen =
        format_ != nullptr ? std::span{format_, 1} : std::span<const Format>{kFormats};
    for (const Format& format : chosen) {
      if (auto ours = recording::check_report(path_of(format), format.mark); !ours) return ours;
    }
    for (const Format& format : chosen) {
      const std::string path = path_of(format);
      if (auto written = write_file(path, make(format)); !written) return written;
      output.result(text::Json{}.add("format", format.name).add("file", path), text::escape(path));
    }
    return {};
  }

  const Format* format_ = nullptr;
  std::string folder_;
  std::size_t word_bytes_ = exports::Words{}.bytes;
  trace::WordOrder order_ = trace::WordOrder::kBig;
};

const Registration<Export> kExport{"export",
                                   "Write constants and test vectors for RTL and firmware",
                                   "fpgacm export --out generated --word-bits 64"};

}  // namespace
}  // namespace fpgacm::cli
