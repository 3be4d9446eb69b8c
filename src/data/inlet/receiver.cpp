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

Depths inlet_depths(const InletTerms& terms, const AdapterLimits& limits) {
  constexpr std::size_t kRepostedAtOnce = 1024;
  constexpr std::size_t kMostReceives = 16384;  // Their queues are locked memory.
  std::size_t receives = kRepostedAtOnce;
  if (terms.sees_packets) {
    receives = 1;
  } else if (terms.copies()) {
    receives += terms.shape.slots;  // So that the ring is lapped before they run out.
  } else if (terms.layout != Layout::kWrites) {
    receives = terms.shape.slots;
  }
  return {.send = 1,
          .receive = static_cast<std::uint32_t>(
              std::min<std::size_t>({receives, kMostReceives, limits.queue_depth}))};
}

Result<std::unique_ptr<InletReceiver>> InletReceiver::open(Endpoint& endpoint, const Memory& ring,
                                                           const InletTerms& terms, Depths depths,
                                                           CountDrops port_drops) {
  os::Mapping copies = terms.copies() ? os::Mapping{terms.capacity()} : os::Mapping{};
  if (terms.copies() && copies.bytes().empty()) {
    return Error{ErrorCode::kExhausted,
                 fmt::format("there is no memory for {} bytes of chunks", terms.capacity()),
                 "Ask for a smaller ring"};
  }
  auto queue =
      std::make_shared<InletQueue>(std::move(copies), terms.capacity(), terms.most_chunks());
  auto receiver = make_receiver_for(
      {endpoint, ring, terms, depths.receive, std::move(queue), std::move(port_drops)});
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
  const bool is_done = outcome_ || take_completions(now);
  has_news_ |= queue_->publish();
  if (outcome_ || !is_done) return is_done;
  if (auto fault = endpoint_.fault()) end(std::move(*fault));
  if (std::exchange(signs_seen_, signs_) != signs_ && last_sign_at_ != kNever) last_sign_at_ = now;
  watch_link(now);
  if (outcome_ || now < silence_deadline()) return true;
  fell_silent_ = true;
  const bool has_ended = signs_ > 0 && terms_.silence <= terms_.liveness;
  end(has_ended ? Result<>{} : peer_is_silent(terms_.liveness));
  return true;
}

// A board may wait for its trigger, so silence ends nothing before its first packet.
Duration InletReceiver::longest_silence() const {
  return std::min(signs_ > 0 ? terms_.silence : kNever, terms_.liveness);
}

Time InletReceiver::silence_deadline() const {
  return last_sign_at_ == kNever ? kNever : after(last_sign_at_, longest_silence());
}

Time InletReceiver::next_deadline() const {
  return outcome_ ? kNever : std::min(silence_deadline(), link_deadline_);
}

// On RC, a packet that comes later shows that the board has kept what we missed.
void InletReceiver::watch_link(Time now) {
  if (!endpoint_.is_port_down()) {
    link_deadline_ = kNever;
  } else if (link_deadline_ == kNever) {
    link_deadline_ = after(now, terms_.longest_outage);
    signs_at_cut_ = signs_;
    if (!terms_.is_reliable) queue_->note_loss("our own link went down");
  } else if (now >= link_deadline_) {
    end(peer_is_silent(terms_.longest_outage));
  }
}

Result<> InletReceiver::drain(Time now) {
  while (outcome_.value_or(Result<>{}) && !take_completions(now)) {
  }
  if (auto fault = endpoint_.fault()) end(std::move(*fault));
  const bool was_quiet = signs_ == signs_seen_ && now >= after(last_sign_at_, kQuiet);
  finish({fell_silent_ || was_quiet, now});
  if (signs_at_cut_ == signs_) queue_->note_loss("our own link went down, and nothing came after");
  queue_->close();
  return outcome_.value_or(Result<>{});
}

void InletReceiver::fail(std::string cause, std::string next_step) {
  if (outcome_.value_or(Result<>{}))
    outcome_ = Error{ErrorCode::kProtocol, std::move(cause), std::move(next_step)};
}

}  // namespace fpgacm::data
