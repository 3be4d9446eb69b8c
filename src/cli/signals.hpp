// SIGINT, SIGTERM and SIGHUP as a request to stop.
#pragma once

#include <fpgacm/host.hpp>

#include "port/transport.hpp"

namespace fpgacm::cli {

/// The first signal asks for a stop, and another, over half a second later, ends the program. A
/// closed pipe or a file size limit fails the write.
void handle_signals();

bool stop_requested();
/// From now on a signal ends the program at once.
void die_on_stop();

/// While it lives, a request to stop wakes the Host.
class WakeOnStop {
 public:
  explicit WakeOnStop(Host& host);
  WakeOnStop(const WakeOnStop&) = delete;
  WakeOnStop& operator=(const WakeOnStop&) = delete;
  ~WakeOnStop();
};

/// Uses up a wake that no call has met yet, so that peers can be told goodbye. Drops any events.
void begin_shutdown(Host& host);

/// For a port with no Host: a request to stop ends each of its waits, until `release_ports`.
void interrupt_on_stop(port::Transport& port);
void release_ports();

}  // namespace fpgacm::cli
