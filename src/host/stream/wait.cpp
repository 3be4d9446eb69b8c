#include "host/stream/wait.hpp"

#include <algorithm>
#include <chrono>

namespace fpgacm::host {
namespace {

using Urgency = os::Doorbell::Urgency;

/// As a network card moderates its interrupts: for this long after a reader has run out of chunks,
/// it is woken only for a ring that is filling. A fast stream then wakes it once for many.
constexpr Duration kModeration = std::chrono::microseconds{200};

Result<bool> serve_until(Core& core, const std::function<bool()>& done, Milliseconds timeout) {
  const Lock lock = core.lock();
  const Time deadline = core.deadline_after(timeout);
  if (core.run_until(done, deadline)) return true;
  if (core.transport().now() < deadline) return core.interruption();
  return false;
}

std::uint32_t arm(std::span<IncomingStream* const> streams, Urgency wanted) {
  std::uint32_t mask = 0;
  for (IncomingStream* stream : streams) {
    stream->doorbell().arm(wanted);
    mask |= stream->doorbell().mask();
  }
  return mask;
}

Result<bool> sleep_until(Core& core, std::span<IncomingStream* const> streams,
                         const std::function<bool()>& done, Milliseconds timeout) {
  Loop& loop = core.loop();
  const std::uint32_t answered = loop.wakes_answered();
  if (done()) return true;
  for (const IncomingStream* stream : streams) stream->hasten_credits();
  if (timeout <= Milliseconds{}) return false;
  const Time deadline = core.deadline_after(timeout);
  const Time moderated_until = os::steady_now() + kModeration;
  for (;;) {
    const Time now = os::steady_now();
    const bool is_moderated = now < moderated_until;
    const std::uint32_t ticket = loop.events().ticket();
    const std::uint32_t mask = arm(streams, is_moderated ? Urgency::kUrgent : Urgency::kAny);
    if (done()) return true;
    if (now >= deadline) return false;
    if (loop.answer_wake(answered)) return interrupted_wait();
    loop.events().wait(ticket, mask, is_moderated ? moderated_until : deadline);
    if (done()) return true;
  }
}

}  // namespace

Result<bool> wait_for(std::span<IncomingStream* const> streams, const std::function<bool()>& done,
                      Milliseconds timeout) {
  Core& core = streams.front()->core();
  // With a worker comes the Host's own thread, which serves the other streams too.
  if (std::ranges::none_of(streams, &IncomingStream::has_worker)) {
    return serve_until(core, done, timeout);
  }
  return sleep_until(core, streams, done, timeout);
}

}  // namespace fpgacm::host
