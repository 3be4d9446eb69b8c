#include "cli/options/apps.hpp"

#include <fpgacm/frames.hpp>

#include "cli/options/shared.hpp"
#include "text/format.hpp"
#include "text/parse.hpp"

namespace fpgacm::cli {

void AppOptions::declare(Options& options) {
  options.value({"--app", "NAME",
                 "rping serves 'rping -c'; echo returns each SEND and datagram, and serves "
                 "ucmatose and udaddy"},
                named_, Choice<Named>{{"rping", Named::kRping}, {"echo", Named::kEcho}});
  options.value(
      {"--send", "FILE",
       "Stream this to each 'fpgacm connect --receive'. It may be a pipe, or - for standard input"},
      send_, parse_name);
  options.uses("--send", send_, FileUse::kReads);
  options.flag("--send-pattern", "Stream 64-bit little-endian counters, without end", pattern_);
  options.flag("--send-frames", "Stream frames of many lengths on four channels, without end",
               frames_);
  options.value({"--frame-size", "BYTES", "Give each of those frames this length"}, frame_size_,
                text::parse_size);
  options.value({"--bytes", "N", "End the pattern after this many bytes, such as 4096 or 10G"},
                pattern_size_, text::parse_size);
  options.value({"--rate", "BYTES", "Stream at most this many bytes a second, such as 100M"}, rate_,
                text::parse_size);
}

Result<std::optional<App>> AppOptions::app() const {
  if (pattern_size_ && !pattern_ && !frames_)
    return text::invalid_argument("--bytes needs --send-pattern or --send-frames");
  if (frame_size_ && !frames_) return text::invalid_argument("--frame-size needs --send-frames");
  if (frame_size_ == 0 || frame_size_ > kLongestFrame)
    return text::invalid_argument("--frame-size must be from 1 to 256M");
  if (!streams()) {
    if (rate_ > 0)
      return text::invalid_argument("--rate needs --send, --send-pattern or --send-frames");
    if (!named_) return std::optional<App>{};
    return std::optional{echoes() ? App::echo() : App::rping()};
  }
  if (named_) return text::invalid_argument("--app and --send exclude each other");
  if (pattern_ && !send_.empty())
    return text::invalid_argument("--send and --send-pattern exclude each other");
  if (frames_ && (pattern_ || !send_.empty()))
    return text::invalid_argument("--send-frames excludes --send and --send-pattern");
  if (frames_)
    return std::optional{App::send_frames(pattern_size_, rate_,
                                          static_cast<std::uint32_t>(frame_size_.value_or(0)))};
  if (pattern_) return std::optional{App::send_pattern(pattern_size_, rate_)};
  const auto sender = App::send_file(send_, rate_);
  if (!sender) return sender.error();
  return std::optional{*sender};
}

}  // namespace fpgacm::cli
