// --receive, and the options that say how much to take and how.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include <fpgacm/recorder.hpp>

#include "cli/options/options.hpp"
#include "cli/options/rotation.hpp"
#include "mad/timing.hpp"

namespace fpgacm::cli {

struct ReceiveFlags {
  void declare(Options& options);
  [[nodiscard]] bool wanted() const { return !file.empty() || verify_pattern; }
  /// An inlet's ring may have any shape.
  [[nodiscard]] Result<> check(std::span<const Peer> peers, const ConnectOptions& connect,
                               bool is_inlet) const;
  [[nodiscard]] HostOptions applied_to(HostOptions host) const;
  [[nodiscard]] RecordOptions options_for(ServiceId service, ConnectOptions connect) const;
  /// For `--slot-size`.
  [[nodiscard]] std::uint64_t least_ring() const;
  /// Empty if the data is only verified.
  [[nodiscard]] std::string file_for(const Peer& peer) const;

  std::string file;
  std::vector<Rotation> rotations;
  std::string on_connect;
  std::string metrics;
  std::optional<std::uint64_t> bytes;
  std::optional<Duration> duration;
  std::optional<std::uint64_t> buffer;
  std::optional<std::uint64_t> slot_size;
  std::optional<Milliseconds> liveness;
  std::optional<std::size_t> workers;
  std::vector<int> worker_cpus;
  bool overwrite = false;  ///< The command copies it from `PortOptions`.
  bool allow_gaps = false;
  bool reconnect = false;
  bool free_running = false;
  bool verify_pattern = false;
  bool spin = false;

 private:
  [[nodiscard]] Result<> check_rotations() const;
  [[nodiscard]] Result<> check_files(std::span<const Peer> peers) const;
};

}  // namespace fpgacm::cli
