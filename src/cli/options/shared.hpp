// The options that mean the same in every command that has them.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include <fpgacm/host.hpp>

#include "cli/options/options.hpp"
#include "cli/options/value_parsers.hpp"

namespace fpgacm::cli {

/// Of --count, and of a listener's --max-connections. Each takes about 1 KiB from the start.
inline constexpr std::size_t kMostConnections = 65536;

/// --transport, --ca, --port, --bind, --link, --guid, --vlan, --record, --overwrite and --verbose.
class PortOptions {
 public:
  void declare(Options& options);
  /// --allow, for the side that accepts.
  void declare_allow(Options& options);
  /// `timeout` is for a link's port to become Active.
  [[nodiscard]] HostOptions host_options(Milliseconds timeout = kDefaultTimeout) const;
  /// For a command that runs until it is stopped: it waits for that without end, and says so.
  [[nodiscard]] HostOptions server_options() const;
  [[nodiscard]] bool overwrites() const { return host_.overwrite_record; }
  [[nodiscard]] bool is_verbose() const { return verbose_; }
  void use(Backend backend) { host_.backend = backend; }
  /// Take the port that leads to this peer, by such a path.
  void aim_at(const std::optional<Peer>& peer, const PathOptions& path = {});

 private:
  HostOptions host_;
  bool verbose_ = false;
};

/// --service-id and --qp-type, each any number of times, for the side that accepts.
class ServiceOptions {
 public:
  void declare(Options& options);
  /// Without repeats; by default, the two well-known services.
  [[nodiscard]] std::vector<ServiceId> services() const;
  [[nodiscard]] bool are_defaults() const { return services_.empty(); }
  [[nodiscard]] bool accepts(QpType type) const;
  [[nodiscard]] QpType first_qp_type() const {
    return qp_types_.empty() ? QpType::kRc : qp_types_.front().value_or(QpType::kRc);
  }
  [[nodiscard]] bool accepts_datagrams() const { return qp_types_.empty() || names_datagrams(); }
  [[nodiscard]] bool names_datagrams() const;

 private:
  std::vector<ServiceId> services_;
  std::vector<std::optional<QpType>> qp_types_;  ///< An empty one is UD.
};

/// For `aim_at`, where the job needs an SA.
inline constexpr Peer kAnyGuid = Guid{};

void declare_peer(Options& options, Peer& peer);
/// --dlid, --pkey, --mtu and --sl.
void declare_path(Options& options, PathOptions& path);
void declare_tos(Options& options, std::optional<std::uint8_t>& tos, std::string_view what);
void declare_ack_timeout(Options& options, QpOptions& qp);
/// Refuses a combination that would be ignored.
Result<> check_path(const PathOptions& path);
void declare_timeout(Options& options, Milliseconds& timeout, const std::string& of_what);
void declare_slots(Options& options, std::size_t& slots, std::size_t most);
/// --record and --overwrite.
void declare_record(Options& options, HostOptions& host);
void declare_no_qp(Options& options, QpOptions& qp);
void declare_private_data(Options& options, std::vector<std::uint8_t>& data,
                          const std::string& message, std::size_t most);

Result<std::string> parse_name(std::string_view text);
Result<std::string> parse_folder(std::string_view text);
Result<Milliseconds> parse_timeout(std::string_view text);
/// With a note if the number looks like a port.
Result<ServiceId> parse_service(std::string_view text);
Choice<QpType> qp_types();
Choice<Mtu> mtus();

}  // namespace fpgacm::cli
