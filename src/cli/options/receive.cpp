#include "cli/options/receive.hpp"

#include "cli/options/shared.hpp"
#include "cli/options/value_parsers.hpp"

namespace fpgacm::cli {
namespace {

constexpr std::string_view kPeerField = "{peer}";
constexpr std::uint64_t kLongestLivenessMs = 86'400'000;

}  // namespace

void ReceiveFlags::declare(Options& options) {
  options.value({"--receive", "FILE",
                 "Save the peer's stream. {peer} in FILE is its address, and - is standard output"},
                file, parse_name);
  options.value({"--bytes", "N", "End after this many bytes of each stream, such as 4096 or 10G"},
                bytes, text::parse_size);
  options.value({"--duration", "SECONDS", "End each stream this long after it began"}, duration,
                text::parse_seconds);
  options.value({"--buffer", "BYTES", "The size of each stream's ring (default: 4M)"}, buffer,
                text::parse_size);
  options.flag("--reconnect", "Carry on when a board fails or reboots, and report the break",
               reconnect);
  options.flag("--free-running", "Ask the board never to wait for us, and report what is lost",
               free_running);
  options.flag("--verify-pattern", "Check that the stream is that of --send-pattern",
               verify_pattern);
  options.value(
      {"--liveness", "MS", "Notice within this time that a board has died (default: --timeout)"},
      liveness, number<Milliseconds, std::int64_t>("liveness", 1, kLongestLivenessMs));
}

Result<> ReceiveFlags::check(std::size_t peers, const ConnectOptions& connect) const {
  if (!wanted()) {
    if (peers <= 1 && !bytes && !duration && !buffer && !liveness && !reconnect && !free_running)
      return {};
    return text::invalid_argument(peers > 1 ? "several peers are only for streams"
                                            : "--bytes, --duration, --buffer, --reconnect, "
                                              "--free-running and --liveness are only for streams",
                                  "Give --receive FILE or --verify-pattern");
  }
  if (connect.qp.handshake_only || connect.qp_type == QpType::kXrc) {
    return text::invalid_argument("--receive needs an RC or UC queue pair",
                                  "Leave out --no-qp and --qp-type xrc");
  }
  if (peers > 1 && !file.empty() && file != "/dev/null" &&
      file.find(kPeerField) == std::string::npos) {
    return text::invalid_argument("several peers cannot share " + text::quote(file),
                                  "Put {peer} in the name, as in --receive 'run-{peer}.bin'");
  }
  return {};
}

ReceiveOptions ReceiveFlags::options_for(ServiceId service, ConnectOptions connect) const {
  connect.qp.liveness = liveness;
  return {.service = service,
          .connect = std::move(connect),
          .ring_size = buffer.value_or(kDefaultRingSize),
          .free_running = free_running,
          .reconnect = reconnect};
}

std::string ReceiveFlags::file_for(const Peer& peer) const {
  std::string name = file;
  for (std::size_t at = 0; (at = name.find(kPeerField)) != std::string::npos;) {
    name.replace(at, kPeerField.size(), to_string(peer));
  }
  return name;
}

}  // namespace fpgacm::cli
