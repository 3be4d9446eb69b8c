// A back end: it runs the handshakes, and reports their outcomes to `Sessions`.
#pragma once

#include <cstdint>
#include <vector>

#include <fpgacm/host.hpp>

#include "host/backend/sessions.hpp"
#include "host/common/failures.hpp"
#include "host/common/log.hpp"
#include "host/common/loop.hpp"
#include "host/resolve/resolver.hpp"
#include "mad/sidr.hpp"
#include "port/transport.hpp"

namespace fpgacm::host {

/// The parts of a Host that a back end works with. They outlive it.
struct Environment {
  port::Transport& transport;
  Loop& loop;
  Resolver& resolver;
  Sessions& sessions;
  const Log& log;
  std::size_t max_connections;
  std::uint64_t seed;
};

class Driver {
 public:
  Driver() = default;
  Driver(const Driver&) = delete;
  Driver& operator=(const Driver&) = delete;
  virtual ~Driver() = default;

  // After an error, nothing has changed. The private data is known to fit. A driver activates
  // the session's endpoint, from `info.qp`, before its REP or RTU leaves.
  virtual Result<> listen(ServiceId service) = 0;
  virtual Result<> connect(Session& session, const Peer& peer, const ConnectOptions& options,
                           Time deadline) = 0;
  virtual Result<> accept(Session& session, const AcceptOptions& options) = 0;
  virtual Result<> reject(Session& session, Bytes private_data) = 0;
  /// Sends an RTU that was held.
  virtual void confirm(Session& /*session*/) {}
  /// Cancels, or disconnects by `deadline` at the latest.
  virtual void close(Session& session, Time deadline) = 0;

  /// Sends a LAP, and later sets the session's `path_answer`.
  virtual Result<> propose_path(Session& /*session*/, const Path& /*path*/, Time /*deadline*/) {
    return no_alternate_paths();
  }
  [[nodiscard]] virtual bool has_alternate_paths() const { return false; }

  /// For a back end whose SIDR_REQs do not come by the transport. It borrows `offers` for good.
  virtual Result<> listen_for_lookups(ServiceId /*service*/,
                                      const std::vector<mad::SidrOffer>& /*offers*/) {
    return {};
  }

  /// The session's queue pair has had its first packet, which stands for the RTU.
  virtual void data_arrived(Session& session) = 0;

  /// A packet to QP 1 that is not the SA's.
  virtual void handle(const mad::Packet& packet) = 0;
  virtual void service() = 0;
  [[nodiscard]] virtual Time next_deadline() const = 0;
  /// Besides the transport's.
  [[nodiscard]] virtual std::vector<int> descriptors() const { return {}; }
  virtual void add_counters(std::vector<Counter>& /*counters*/) const {}
};

}  // namespace fpgacm::host
