#include "data/worker/data_path.hpp"

#include <algorithm>
#include <chrono>
#include <utility>

#include "data/worker/shared_endpoint.hpp"

namespace fpgacm::data {
namespace {

/// Fewer than any stream has receives, so that on our data engine they never run out.
constexpr std::size_t kPacketsPerStep = 256;
/// Giving a chunk back is only a store, so this often the worker looks for it.
constexpr Duration kReaderLook = std::chrono::milliseconds{1};

}  // namespace

DataPath::DataPath(std::unique_ptr<port::Transport> port, std::unique_ptr<Adapter> adapter,
                   std::shared_ptr<os::Waker> worker, std::function<void(AdapterEvent)> on_event)
    : port_(std::move(port)),
      adapter_(std::move(adapter)),
      worker_(std::move(worker)),
      on_event_(std::move(on_event)),
      descriptors_(port_ ? port_->descriptors() : adapter_->descriptors()) {}

void DataPath::lock() {
  ++holders_;
  mutex_.lock();
}

void DataPath::unlock() {
  mutex_.unlock();
  if (--holders_ == 0) worker_->wake();
}

void DataPath::detach(const ChunkReceiver& receiver) {
  std::erase_if(streams_, [&](const Attachment& each) { return each.receiver == &receiver; });
}

std::shared_ptr<Endpoint> DataPath::share(std::shared_ptr<Endpoint> endpoint) {
  return std::make_shared<SharedEndpoint>(shared_from_this(), std::move(endpoint));
}

void DataPath::hasten_credits() {
  if (sender_is_short_.exchange(false)) worker_->wake();
}

std::optional<Time> DataPath::step(Time now, bool is_readable) {
  if (holders_ > 0 || !mutex_.try_lock()) return std::nullopt;
  const std::lock_guard held{mutex_, std::adopt_lock};
  return take_batch(now, is_readable);
}

// The first backlog to run out may be that of a read that the worker made earlier.
void DataPath::catch_up() {
  constexpr int kMostSteps = 256;  // Enough for a full socket.
  for (int steps = 0, run_out = 0; port_ && run_out < 2 && steps < kMostSteps; ++steps) {
    take_batch(port_->now(), /*is_readable=*/true);
    if (!port_->has_backlog()) ++run_out;
  }
}

Time DataPath::take_batch(Time now, bool is_readable) {
  if (port_ && (is_readable || port_->has_backlog())) receive_batch();
  if (!port_ && is_readable) adapter_->service();
  Time due = kNever;
  for (Attachment& stream : streams_) due = std::min(due, step(stream, now));
  if (port_) adapter_->service();  // One ACK for the whole batch, and the credits.
  // Each receiver asks its own queue pair for faults, and no handshake here waits for data.
  while (adapter_->poll_failed() || adapter_->poll_first_data()) {
  }
  while (const auto event = adapter_->poll_event()) {
    if (on_event_) on_event_(*event);
  }
  if (port_ && port_->has_backlog()) return now;
  return std::min(due, adapter_->next_deadline());
}

void DataPath::receive_batch() {
  std::size_t count = 0;
  do {
    if (const auto packet = port_->receive()) adapter_->handle(*packet);
  } while (port_->has_backlog() && ++count < kPacketsPerStep);
}

Time DataPath::step(Attachment& stream, Time now) {
  ChunkReceiver& receiver = *stream.receiver;
  const ReadableRing& ring = receiver.ring();
  const bool has_more = !receiver.catch_up(now);
  if (ring.sender_is_short()) sender_is_short_ = true;
  if (receiver.take_news()) stream.reader->ring(ring.is_filling());
  if (receiver.outcome()) {
    if (stream.on_outcome) std::exchange(stream.on_outcome, nullptr)();
    return kNever;
  }
  if (has_more) return now;
  return std::min(receiver.next_deadline(), ring.awaits_reader() ? now + kReaderLook : kNever);
}

}  // namespace fpgacm::data
