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
  /// Refuses flags that would be ignored. `streams` is whether --send or --receive was given, and
  /// `only_takes_uc` whether the queue pair is UC and has no app.
  [[nodiscard]] Result<> check(bool streams, bool only_takes_uc = false) const;
  [[nodiscard]] HostOptions applied_to(HostOptions options, std::optional<Mtu> mtu = {}) const;
  [[nodiscard]] Exchange kind() const { return name_.kind; }
  /// To the Host, its `kind` is manual.
  [[nodiscard]] bool is_feroce() const { return name_.is_feroce; }
  [[nodiscard]] std::optional<std::uint16_t> port() const { return port_; }
  [[nodiscard]] std::optional<Qpn> qpn() const { return qpn_; }
  [[nodiscard]] std::optional<Qpn> peer_qpn() const { return peer_qpn_; }
  [[nodiscard]] std::optional<Psn> receive_psn() const { return receive_psn_; }
  /// The ping-pong, if the flags call for one; or else `other`.
  [[nodiscard]] Result<std::optional<App>> app(const std::optional<App>& other,
                                               std::optional<Milliseconds> timeout = {}) const;

  /// Runs one connection of the pingpong or manual exchange, until its app ends or a signal comes.
  Result<> run(Host& host, const Peer& peer, ConnectOptions options, Output& output) const;
  /// --peer, which `check` requires of a manual `listen` or `device`.
  [[nodiscard]] const Peer& peer() const { return peer_; }
  [[nodiscard]] bool sets_game() const { return size_ || iterations_; }

 private:
  struct Name {
    Exchange kind = Exchange::kCm;
    bool is_feroce = false;
  };

  [[nodiscard]] Result<> check_manual(bool streams, bool only_takes_uc) const;
  [[nodiscard]] bool plays() const { return kind() == Exchange::kPingpong || sets_game(); }
  Result<> choose_qpn(Host& host, ConnectOptions& options) const;

  Role role_;
  Name name_;
  std::optional<std::uint16_t> port_;
  std::optional<std::uint32_t> size_;
  std::optional<std::uint32_t> iterations_;
  Peer peer_;
  std::optional<Qpn> qpn_;
  std::optional<Qpn> peer_qpn_;
  std::optional<Psn> send_psn_;
  std::optional<Psn> receive_psn_;
};

}  // namespace fpgacm::cli
