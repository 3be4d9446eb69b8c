#include "fpga_ref/data/window.hpp"

#include <algorithm>

namespace fpgacm::ref {
namespace {

/// So much delay may be only a busy processor's: 4.096 us x 2^n, so 2 ms.
constexpr std::uint8_t kHarmlessDelay = 9;
/// A late answer takes off one part in this many.
constexpr std::uint32_t kShrinkage = 8;
/// A round doubles the window until it has overrun something, and then adds one part in this many.
/// Each loss costs a whole window, which is sent again, so losses must be many rounds apart.
constexpr std::uint32_t kCarefulGrowth = 32;

}  // namespace

void Window::tick(Ticks elapsed) { waited_ += std::min(elapsed, kLongestWait - waited_); }

void Window::on_sent(const mad::Bth& bth, std::uint32_t in_flight) {
  if (in_flight >= size_) was_full_ = true;
  if (is_timing_ || !bth.acknowledge_request) return;
  is_timing_ = true;
  timed_ = bth.psn;
  waited_ = 0;
}

// A packet that was sent again is timed from its first copy. That can only make its round seem
// long, so the shortest stays true.
void Window::end_round() {
  shortest_ = std::min(shortest_, waited_);
  const Ticks queued = waited_ - shortest_;
  if (queued > std::max(shortest_, ticks_of(kHarmlessDelay, config_.tick_ns))) {
    resize(size() - size() / kShrinkage);
  } else if (was_full_) {
    resize(size() + (has_overrun_ ? size() / kCarefulGrowth + 1 : size()));
  }
  is_timing_ = was_full_ = false;
}

void Window::on_loss() {
  if (size_ > config_.window) has_overrun_ = true;
  was_full_ = false;
  resize(size() / 2);
}

void Window::resize(std::uint32_t size) {
  const auto allowed =
      static_cast<std::uint16_t>(std::min<std::uint32_t>(size, config_.most_window));
  size_ = std::max(allowed, config_.window);
}

}  // namespace fpgacm::ref
