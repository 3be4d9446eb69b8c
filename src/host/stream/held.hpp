// A Stream whose connections wait between the board's REP and our RTU. The board is then known to
// be there and to be ours, and sends nothing yet.
#pragma once

#include <optional>

#include <fpgacm/stream.hpp>

namespace fpgacm::host {

struct HeldConnection {
  ConnectionId id{};
  Guid guid;  ///< Zero through Linux's CM.
  bool is_endless = false;
};

/// What waits or has gone wrong, while a Stream has no connection.
struct Handshake {
  std::optional<HeldConnection> held;
  std::optional<Error> last_attempt;
};

class HeldStream {
 public:
  /// As `Host::start_receive`.
  static Result<Stream> start(Host& host, const Peer& peer, const ReceiveOptions& options);
  // These two are for a Stream that `start` gave.

  /// Waits until a connection is held or established, or the stream is `ready`.
  static Result<Handshake> wait(Stream& stream, Milliseconds timeout);
  /// Lets the stream start, or with an error fails the connection.
  static void release(Stream& stream, const HeldConnection& held, const Result<>& leave);
};

}  // namespace fpgacm::host
