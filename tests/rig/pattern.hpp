// What a host that verifies the pattern must report, on either rig.
#pragma once

#include <cstdint>
#include <functional>

#include "rig/program.hpp"
#include "support/events.hpp"

namespace fpgacm::test {

/// Returns the `received` event.
inline json expect_verified(const Launch& host, std::uint64_t bytes) {
  const Outcome outcome = run(host);
  EXPECT_TRUE(succeeded(outcome));
  json received = event_in(outcome, "received");
  EXPECT_EQ(received["bytes"], bytes);
  return received;
}

/// For a host with --reconnect, --allow-gaps and --liveness 2000, whose board is all but idle.
inline void expect_to_outlive_a_reboot(const Launch& launch,
                                       const std::function<std::unique_ptr<Process>()>& boot) {
  auto fpga = boot();
  Process host{launch};
  next_event(host, "established");
  for (int second = 0; second < 3; ++second) EXPECT_EQ(next_event(host, "progress")["breaks"], 0);
  fpga->stop(SIGKILL);
  EXPECT_EQ(next_event(host, "gap")["cause"], "break");
  fpga = boot();
  next_event(host, "established");
  const Outcome outcome = host.stop();
  EXPECT_TRUE(succeeded(outcome));
  EXPECT_EQ(event_in(outcome, "received")["breaks"], 1);
}

}  // namespace fpgacm::test
