// What the back ends with no CM share. Each describes a queue pair as the UDP exchange does.
#pragma once

#include <memory>

#include "fpga_ref/exchange/responder.hpp"
#include "host/backend/driver.hpp"
#include "host/backend/driver_rules.hpp"
#include "mad/random.hpp"

namespace fpgacm::host {

using Offer = mad::ExchangeMessage;

inline constexpr Mtu kUnagreedMtu = Mtu::k1024;

class ExchangeDriver : public Driver {
 public:
  ExchangeDriver(const Environment& environment, const HostOptions& options);

  void handle(const mad::Packet& /*packet*/) final {}  // The CM's messages are not ours.

 protected:
  [[nodiscard]] const Environment& env() const { return env_; }
  [[nodiscard]] const ExchangeOptions& exchange() const { return exchange_; }
  [[nodiscard]] Time now() const { return env_.transport.now(); }
  [[nodiscard]] bool on_infiniband() const;
  /// The IP address for our sockets; zero for all.
  [[nodiscard]] const Gid& bound() const { return bound_; }
  std::uint64_t random_id();

  /// Our end of the path to a peer of which we know only where its exchange listens.
  [[nodiscard]] Result<Path> local_end(const Gid& ip, const PathOptions& options) const;
  /// The path to the queue pair that a peer has described.
  [[nodiscard]] Result<Path> path_to(const Offer& theirs) const;
  [[nodiscard]] Result<ref::UdpAddress> address_of(const Peer& peer) const;
  /// The MTU of an exchange that does not carry one, if the path can take it.
  [[nodiscard]] Result<Mtu> fixed_mtu(const Path& path, std::optional<Mtu> wanted = {}) const;

  Offer describe(const Session& session, const QpOptions& options, const Path& path);
  /// Fills in the session's `info`, and takes its endpoint to RTS.
  Result<> activate(Session& session, const Offer& ours, const Offer& theirs, Path path,
                    const QpOptions& options) const;
  /// `activate` for the side that connected.
  Result<> take_answer(Session& session, const Offer& ours, const Offer& theirs,
                       const QpOptions& options) const;

 private:
  Environment env_;
  ExchangeOptions exchange_;
  Gid bound_;
  mad::Random random_;
  QpnChooser qpns_;
};

Result<std::unique_ptr<Driver>> make_exchange_driver(const Environment& environment,
                                                     const HostOptions& options);
std::unique_ptr<Driver> make_udp_exchange(const Environment& environment,
                                          const HostOptions& options);
std::unique_ptr<Driver> make_pingpong_exchange(const Environment& environment,
                                               const HostOptions& options);
std::unique_ptr<Driver> make_manual_exchange(const Environment& environment,
                                             const HostOptions& options);

Error exchange_lacks(Exchange exchange, std::string_view what);

}  // namespace fpgacm::host
