// Telling a trace's form from its first bytes.
#include "tools/trace/read/reader.hpp"

#include <algorithm>
#include <array>
#include <utility>

#include "text/format.hpp"
#include "text/parse.hpp"
#include "tools/trace/read/source.hpp"
#include "tools/trace/read/text/carve.hpp"
#include "tools/trace/read/unpack.hpp"

namespace fpgacm::trace {
namespace {

using namespace std::string_view_literals;

constexpr std::size_t kSniffSize = 512;
constexpr std::size_t kErfSniffSize = 64;

// In octal where a hex escape would swallow the next character.
constexpr auto kForeignMagics = std::to_array<std::pair<std::string_view, std::string_view>>({
    {"\177ELF", "a program"},
    {"PK\x03\x04", "a zip archive"},
    {"%PDF", "a PDF document"},
    {"\x89PNG", "a PNG image"},
    {"\xff\xd8\xff", "a JPEG image"},
    {"snoop\0"sv, "a snoop capture"},
    {"<", "XML or HTML"},
});

std::optional<std::string_view> foreign_kind(std::string_view start) {
  for (const auto& [magic, kind] : kForeignMagics) {
    if (start.starts_with(magic)) return kind;
  }
  const auto is_control = [](char c) {
    return c >= 0 && c < ' ' && (c < '\t' || c > '\r') && c != '\x1b';
  };
  if (std::any_of(start.begin(), start.end(), is_control)) return "binary data of an unknown kind";
  return std::nullopt;
}

bool is_json(std::string_view start) {
  start = text::trim(start);
  if (start.starts_with('[')) start = text::trim(start.substr(1));
  return start.starts_with('{') && text::trim(start.substr(1)).starts_with('"');
}

Input as_utf8(Input input) {
  const std::string_view start = chars_of(input.peek(3));
  if (start.starts_with("\xef\xbb\xbf")) input.skip(3);
  const bool wide = start.starts_with("\xfe\xff") || start.starts_with("\xff\xfe");
  return wide ? Input::from_utf16(std::move(input)) : std::move(input);
}

// A pipe is not waited for once it has given a whole line.
Bytes start_of(Input& input) {
  Bytes start = input.peek(1);
  for (std::size_t seen = 0; seen < start.size() && start.size() < kSniffSize;) {
    if (start.size() >= 64 && start.back() == '\n') break;
    seen = start.size();
    start = input.peek(seen + 1);
  }
  return start.first(std::min(start.size(), kSniffSize));
}

Result<std::unique_ptr<Source>> text_source(Input input, const ReadOptions& options) {
  const Bytes start = start_of(input);
  const std::string_view words = chars_of(start);
  if (start.empty()) return input.failure().value_or(text::invalid_argument("it is empty"));
  if (const auto kind = foreign_kind(words)) {
    if (carve(start))
      return text::invalid_argument("it seems to be a MAD or a frame as raw bytes",
                                    "Pipe it through xxd");
    return text::invalid_argument(
        fmt::format("it seems to be {}, not a trace", *kind),
        "Give pcap, pcapng, ERF, hex text, a bus as CSV or VCD, or the JSON of 'fpgacm decode'");
  }
  Format format = options.format;
  if (format == Format::kPcap) return text::invalid_argument("it is text, not pcap, pcapng or ERF");
  if (format == Format::kAuto && is_json(words)) format = Format::kJson;
  if (format == Format::kAuto && is_vcd(words)) format = Format::kVcd;
  if (format == Format::kAuto && is_csv(words)) format = Format::kCsv;
  if (format == Format::kJson) return json_source(std::move(input), options);
  if (format == Format::kCsv) return csv_source(std::move(input), options);
  if (format == Format::kVcd) return vcd_source(std::move(input), options);
  return hex_source(std::move(input), options);
}

Result<std::unique_ptr<Source>> source_for(Input packed, const ReadOptions& options) {
  auto unpacked = unpack(std::move(packed), /*is_live=*/options.before_waiting != nullptr);
  if (!unpacked) return unpacked.error();
  Input& input = *unpacked;
  if (options.format <= Format::kPcap) {
    // A live capture in a pipe may send no more than its header for a long time.
    if (is_pcap(input.peek(4))) return pcap_source(std::move(input), options);
    if (is_pcapng(input.peek(4))) return pcapng_source(std::move(input), options);
    if (is_erf(input.peek(kErfSniffSize))) return erf_source(std::move(input), options);
  }
  return text_source(as_utf8(std::move(input)), options);
}

Error about(const std::string& name, const Error& error) {
  return text::invalid_argument(name + ": " + error.cause, text::Advice::of(error));
}

}  // namespace

Result<Format> parse_format(std::string_view name) {
  const auto chosen = text::parse_choice(name, kFormatNames);
  if (!chosen) return chosen.error();
  return static_cast<Format>(*chosen);
}

std::optional<std::string> describe_cuts(const Tally& tally) {
  if (tally.cut + tally.too_short == 0) return std::nullopt;
  std::string words = fmt::format(
      "{} of its frames end short of their lengths, as if a mirror port had cut them, and have no "
      "ICRC to check",
      tally.cut + tally.too_short);
  if (tally.too_short > 0)
    words += fmt::format("; skipped {} of those, with too little left to decode", tally.too_short);
  return words;
}

Reader::Reader(std::unique_ptr<Source> source, std::string name)
    : source_(std::move(source)), name_(std::move(name)) {}
Reader::Reader(Reader&& other) noexcept = default;
Reader& Reader::operator=(Reader&& other) noexcept = default;
Reader::~Reader() = default;

Result<Reader> Reader::open(const std::string& path, const ReadOptions& options) {
  const std::string name = path == "-" ? "standard input" : text::quote(path);
  auto input = Input::from_file(path, options.before_waiting);
  if (!input) return about(name, input.error());
  auto source = source_for(std::move(*input), options);
  if (!source) return about(name, source.error());
  return Reader{std::move(*source), name};
}

Result<Reader> Reader::open(Bytes bytes, const ReadOptions& options) {
  auto source = source_for(Input::from_memory(bytes), options);
  if (!source) return about("the trace", source.error());
  return Reader{std::move(*source), "the trace"};
}

const Message* Reader::next() { return source_->next(); }

Result<> Reader::outcome() const {
  const Result<> outcome = source_->outcome();
  return outcome ? outcome : about(name_, outcome.error());
}

const Tally& Reader::tally() const { return source_->tally(); }

}  // namespace fpgacm::trace
