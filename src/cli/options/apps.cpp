#include "cli/options/apps.hpp"

#include "apps/test_apps.hpp"
#include "cli/options/shared.hpp"
#include "stream/sender.hpp"
#include "text/format.hpp"
#include "text/parse.hpp"

namespace fpgacm::cli {
namespace {

Result<data::AppFactory> parse_app(std::string_view name) {
  const auto chosen = text::parse_choice(name, std::to_array<std::string_view>({"rping", "echo"}));
  if (!chosen) return chosen.error();
  return data::AppFactory{*chosen == 0 ? data::open_rping : data::open_echo};
}

}  // namespace

void AppOptions::declare(Options& options) {
  options.value({"--app", "NAME",
                 "rping serves 'rping -c'; echo returns each SEND and datagram, and serves "
                 "ucmatose and udaddy"},
                app_, parse_app);
  options.value(
      {"--send", "FILE",
       "Stream this to each 'fpgacm connect --receive'. It may be a pipe, or - for standard input"},
      send_, parse_name);
  options.uses("--send", send_, FileUse::kReads);
  options.flag("--send-pattern", "Stream 64-bit little-endian counters, without end", pattern_);
  options.value({"--bytes", "N", "End the pattern after this many bytes, such as 4096 or 10G"},
                pattern_size_, text::parse_size);
  options.value({"--rate", "BYTES", "Stream at most this many bytes a second, such as 100M"}, rate_,
                text::parse_size);
}

bool AppOptions::echoes() const {
  const auto* open = app_.target<decltype(&data::open_echo)>();
  return open != nullptr && *open == data::open_echo;
}

Result<data::AppFactory> AppOptions::factory() const {
  if (pattern_size_ && !pattern_) return text::invalid_argument("--bytes needs --send-pattern");
  if (!streams()) {
    if (rate_ == 0) return app_;
    return text::invalid_argument("--rate needs --send or --send-pattern");
  }
  if (app_) return text::invalid_argument("--app and --send exclude each other");
  if (pattern_ && !send_.empty())
    return text::invalid_argument("--send and --send-pattern exclude each other");
  const auto source = pattern_ ? data::pattern_source(pattern_size_) : data::file_source(send_);
  if (!source) return source.error();
  return data::stream_sender(*source, rate_);
}

}  // namespace fpgacm::cli
