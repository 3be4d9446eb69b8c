#include "cli/options/receive.hpp"

#include <sched.h>

#include <algorithm>
#include <chrono>

#include "cli/options/shared.hpp"
#include "cli/options/value_parsers.hpp"
#include "cli/receive/metrics.hpp"
#include "mad/buffer_record.hpp"
#include "recording/files.hpp"

namespace fpgacm::cli {
namespace {

constexpr std::string_view kPeerField = "{peer}";
constexpr std::uint64_t kLongestLivenessMs = 86'400'000;

}  // namespace

void ReceiveFlags::declare(Options& options) {
  options.value({"--receive", "FILE",
                 "Save the peer's stream. In FILE, {peer} is its address and {time} the file's "
                 "start; - is standard output"},
                file, parse_name);
  options.repeated({"--rotate", "LIMIT",
                    "Begin a new file at a size such as 1G, or a time such as 600s, 10min or 1h"},
                   rotations, parse_rotation);
  options.value({"--on-connect", "CMD",
                 "Run this in a shell before each stream starts, with FPGACM_PEER and FPGACM_GUID"},
                on_connect, parse_name);
  options.value({"--metrics", "FILE", "Keep this file for Prometheus's textfile collector"},
                metrics, parse_name);
  options.uses("--metrics", metrics, FileUse::kWritesText);
  options.flag("--allow-gaps", "Succeed in spite of gaps and breaks, which are still reported",
               allow_gaps);
  options.value({"--bytes", "N", "End after this many bytes of each stream, such as 4096 or 10G"},
                bytes, text::parse_size);
  options.value({"--duration", "SECONDS", "End each stream this long after it began"}, duration,
                text::parse_seconds);
  options.value({"--buffer", "BYTES", "The size of each stream's ring (default: 4M)"}, buffer,
                text::parse_size);
  options.value({"--slot-size", "BYTES", "The most that a chunk holds (default: up to 64K)"},
                slot_size, text::parse_size);
  options.flag("--reconnect", "Wait for a board that is late, fails or reboots, and report a break",
               reconnect);
  options.flag("--free-running", "Ask the board never to wait for us, and report what is lost",
               free_running);
  options.flag("--verify-pattern",
               "Check that the stream is that of --send-pattern or --send-frames", verify_pattern);
  options.value(
      {"--liveness", "MS", "Notice within this time that a board has died (default: --timeout)"},
      liveness, number<Milliseconds, std::int64_t>("liveness", 1, kLongestLivenessMs));
  options.value({"--workers", "N", "Threads that take in the streams (default: 1, or one a --cpu)"},
                workers, number<std::size_t>("number of workers", 1, kMostWorkers));
  options.repeated({"--cpu", "N", "Pin a worker to this CPU; give it again for the next"},
                   worker_cpus, number<int>("CPU", 0, CPU_SETSIZE - 1));
  options.flag("--spin",
               "On udp the workers never sleep: each takes a CPU, and acknowledges sooner", spin);
}

Result<> ReceiveFlags::check(std::span<const Peer> peers, const ConnectOptions& connect,
                             bool is_inlet) const {
  if (!wanted()) {
    const bool has_stream_option = bytes || duration || buffer || slot_size || liveness ||
                                   reconnect || free_running || allow_gaps || workers || spin ||
                                   !worker_cpus.empty() || !rotations.empty() ||
                                   !on_connect.empty() || !metrics.empty();
    if (peers.size() <= 1 && !has_stream_option) return {};
    return text::invalid_argument(
        peers.size() > 1
            ? "several peers are only for streams"
            : "--bytes, --duration, --buffer, --reconnect, --free-running, --liveness, "
              "--slot-size, --allow-gaps, --rotate, --on-connect, --metrics, --workers, --cpu "
              "and --spin are only for streams",
        "Give --receive FILE or --verify-pattern");
  }
  if (connect.qp.handshake_only || connect.qp_type == QpType::kXrc) {
    return text::invalid_argument("--receive needs an RC or UC queue pair",
                                  "Leave out --no-qp and --qp-type xrc");
  }
  if (buffer == 0 || slot_size == 0) return text::invalid_argument("a size of 0 is too small");
  // `Host::receive` would refuse it too, but only once --record had replaced the last capture.
  if (auto sensible = check_ring(buffer.value_or(0), slot_size.value_or(0)); !sensible && !is_inlet)
    return sensible;
  if (auto sensible = check_rotations(); !sensible) return sensible;
  return check_files(peers);
}

Result<> ReceiveFlags::check_rotations() const {
  if (rotations.empty()) return {};
  if (rotations.size() > 2 ||
      (rotations.size() == 2 && rotations[0].index() == rotations[1].index()))
    return text::invalid_argument("--rotate takes one size and one time at most");
  if (file.find("{time}") != std::string::npos) return {};
  return text::invalid_argument("--rotate needs {time} in the name of the file",
                                "Give a name such as --receive 'run/{peer}-{time}.bin'");
}

std::uint64_t ReceiveFlags::least_ring() const { return slot_size.value_or(0) * mad::kLeastSlots; }

// Here, and not only when they are opened: by then --record has begun a capture.
Result<> ReceiveFlags::check_files(std::span<const Peer> peers) const {
  if (peers.size() > 1 && !file.empty() && file != "/dev/null" &&
      file.find(kPeerField) == std::string::npos) {
    return text::invalid_argument("several peers cannot share " + text::quote(file),
                                  "Put {peer} in the name, as in --receive 'run-{peer}.bin'");
  }
  for (const Peer& peer : peers) {
    if (std::ranges::count(peers, peer) > 1)
      return text::invalid_argument(fmt::format("{} is named twice", to_string(peer)));
    if (auto apart =
            check_apart_from_messages({"--receive", file_for(peer), FileUse::kWritesBinary});
        !apart)
      return apart;
  }
  if (auto usable = metrics.empty() ? Result<>{} : check_metrics_file(metrics); !usable)
    return usable;
  if (overwrite) return {};
  for (const Peer& peer : peers) {
    if (auto unused = recording::check_unused(file_for(peer)); !unused) return unused;
  }
  return peers.empty() ? recording::check_unused(file) : Result<>{};
}

RecordOptions ReceiveFlags::options_for(ServiceId service, ConnectOptions connect) const {
  connect.qp.liveness = liveness;
  RecordOptions options{.path = file, .overwrite = overwrite, .verify_pattern = verify_pattern};
  for (const Rotation& limit : rotations) {
    if (const auto* size = std::get_if<std::uint64_t>(&limit)) options.rotate_size = *size;
    if (const auto* time = std::get_if<Milliseconds>(&limit)) options.rotate_time = *time;
  }
  options.receive = {.service = service,
                     .connect = std::move(connect),
                     .ring_size = buffer.value_or(kDefaultRingSize),
                     .slot_size = slot_size.value_or(0),
                     .free_running = free_running,
                     .reconnect = reconnect,
                     .allow_gaps = allow_gaps,
                     .max_bytes = bytes,
                     .duration = duration
                                     ? std::optional{std::chrono::ceil<Milliseconds>(*duration)}
                                     : std::nullopt};
  return options;
}

HostOptions ReceiveFlags::applied_to(HostOptions host) const {
  host.data_workers = workers.value_or(std::max<std::size_t>(worker_cpus.size(), 1));
  host.worker_cpus = worker_cpus;
  host.workers_spin = spin;
  return host;
}

std::string ReceiveFlags::file_for(const Peer& peer) const {
  std::string name = file;
  for (std::size_t at = 0; (at = name.find(kPeerField)) != std::string::npos;) {
    name.replace(at, kPeerField.size(), to_string(peer));
  }
  return name;
}

}  // namespace fpgacm::cli
