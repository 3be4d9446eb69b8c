// --exchange and its flags, for `connect`, `listen` and `device`.
#pragma once

#include <optional>

#include <fpgacm/host.hpp>

#include "cli/options/options.hpp"
#include "cli/output.hpp"

namespace fpgacm::cli {

class ExchangeFlags {
 public:
  explicit ExchangeFlags(Role role) : role_(role) {}

  void declare(Options& options);
  /// Refuses flags that would be ignored. `streams` is whether --send or --receive was given.
  [[nodiscard]] Result<> check(bool streams) const;
  [[nodiscard]] HostOptions applied_to(HostOptions options, std::optional<Mtu> mtu = {}) const;
  [[nodiscard]] Exchange kind() const { return exchange_.kind; }
  /// The ping-pong, if the flags call for one; or else `other`.
  [[nodiscard]] Result<std::optional<App>> app(const std::optional<App>& other,
                                               std::optional<Milliseconds> timeout = {}) const;

  /// Runs one connection of the pingpong or manual exchange, until its app ends or a signal comes.
  Result<> run(Host& host, const Peer& peer, ConnectOptions options, Output& output) const;
  /// --peer, which `check` requires of a manual `listen` or `device`.
  [[nodiscard]] const Peer& peer() const { return peer_; }
  [[nodiscard]] bool sets_game() const { return size_ || iterations_; }

 private:
  [[nodiscard]] bool plays() const { return kind() == Exchange::kPingpong || sets_game(); }
  Result<> choose_qpn(Host& host, ConnectOptions& options) const;

  Role role_;
  ExchangeOptions exchange_;
  std::optional<std::uint32_t> size_;
  std::optional<std::uint32_t> iterations_;
  Peer peer_;
  std::optional<Qpn> qpn_;
  std::optional<Qpn> peer_qpn_;
  std::optional<Psn> send_psn_;
  std::optional<Psn> receive_psn_;
};

}  // namespace fpgacm::cli
