// SIGINT, SIGTERM and SIGHUP as a request to stop.
#pragma once

namespace fpgacm::cli {

/// The first signal interrupts every wait until `begin_shutdown`, even a wait that begins after
/// it. A second ends the program at once. A closed pipe or a file size limit fails the write.
void handle_signals();

bool stop_requested();

/// Lets waits run their course again, so that peers can be told goodbye.
void begin_shutdown();

}  // namespace fpgacm::cli
