#include "data/inlet/receiver.hpp"

#include <algorithm>
#include <chrono>

#include "text/format.hpp"

namespace fpgacm::data {
namespace {

std::unique_ptr<InletReceiver> make_receiver_for(const InletReceiver::Parts& parts) {
  if (parts.terms.sees_packets) return make_packet_receiver(parts);
  if (parts.terms.layout == Layout::kSends) return make_sends_receiver(parts);
  if (parts.terms.layout == Layout::kSlots) return make_slots_receiver(parts);
  return make_snapshot_receiver(parts);
}

}  // namespace

// On RC a page's WRITE lands before it asks for a receive, so one slot must be free beyond those.
Depths inlet_depths(const InletTerms& terms, const AdapterLimits& limits) {
  constexpr std::size_t kRepostedAtOnce = 1024;
  std::size_t receives = kRepostedAtOnce;
  if (terms.sees_packets) {
    receives = 1;
  } else if (terms.layout != Layout::kWrites && !terms.copies()) {
    receives = terms.shape.slots - (terms.layout == Layout::kSlots ? 1 : 0);
  }
  return {.send = 1,
          .receive = static_cast<std::uint32_t>(
              std::min<std::size_t>({receives, InletQueue::kMostChunks, limits.queue_depth}))};
}

Result<std::unique_ptr<InletReceiver>> InletReceiver::open(Endpoint& endpoint, const Memory& ring,
                                                           const InletTerms& terms, Depths depths) {
  os::Mapping copies = terms.copies() ? os::Mapping{terms.capacity()} : os::Mapping{};
  if (terms.copies() && copies.bytes().empty()) {
    return Error{ErrorCode::kExhausted,
                 fmt::format("there is no memory for {} bytes of chunks", terms.capacity()),
                 "Ask for a smaller ring"};
  }
  auto receiver =
      make_receiver_for({endpoint, ring, terms, depths.receive,
                         std::make_shared<InletQueue>(std::move(copies), terms.capacity())});
  if (auto posted = receiver->post_receives(); !posted) return posted.error();
  return receiver;
}

InletReceiver::InletReceiver(const Parts& parts)
    : endpoint_(parts.endpoint),
      ring_(parts.ring),
      terms_(parts.terms),
      receives_(parts.receives),
      queue_(parts.queue) {}

bool InletReceiver::catch_up(Time now) {
  const bool is_done = outcome_ || take_completions();
  has_news_ |= queue_->publish();
  if (outcome_ || !is_done) return is_done;
  if (auto fault = endpoint_.fault()) end(std::move(*fault));
  if (std::exchange(signs_seen_, signs_) != signs_ && last_sign_at_ != kNever) last_sign_at_ = now;
  if (now < next_deadline()) return true;
  fell_silent_ = true;
  const bool has_ended = signs_ > 0 && terms_.silence <= terms_.liveness;
  end(has_ended ? Result<>{} : peer_is_silent(terms_.liveness));
  return true;
}

// A board may wait for its trigger, so silence ends nothing before its first packet.
Duration InletReceiver::longest_silence() const {
  return std::min(signs_ > 0 ? terms_.silence : kNever, terms_.liveness);
}

Time InletReceiver::next_deadline() const {
  return outcome_ || last_sign_at_ == kNever ? kNever : after(last_sign_at_, longest_silence());
}

Result<> InletReceiver::drain(Time now, std::uint64_t port_drops) {
  // A stop after this long did not cut the board short: it had ended, or given up.
  constexpr Duration kQuiet = std::chrono::milliseconds{250};
  while (outcome_.value_or(Result<>{}) && !take_completions()) {
  }
  if (auto fault = endpoint_.fault()) end(std::move(*fault));
  const bool was_quiet = signs_ == signs_seen_ && now >= after(last_sign_at_, kQuiet);
  finish({fell_silent_ || was_quiet, port_drops});
  queue_->close();
  return outcome_.value_or(Result<>{});
}

void InletReceiver::fail(std::string cause, std::string next_step) {
  if (outcome_.value_or(Result<>{}))
    outcome_ = Error{ErrorCode::kProtocol, std::move(cause), std::move(next_step)};
}

}  // namespace fpgacm::data
