// Calls that cannot be made in steps, since a second try would do their work twice.
#pragma once

#include <condition_variable>
#include <functional>
#include <future>
#include <memory>
#include <mutex>
#include <utility>

#include "bindings/python/waiting.hpp"
#include "os/fork.hpp"
#include "os/threads.hpp"

namespace fpgacm::python {

/// Runs one call at a time on a thread of its own, while Python waits as it does for anything else.
/// `Host::wake` would end other threads' calls too, so one that Ctrl-C leaves runs to its end, and
/// the next waits for that. The GIL guards this.
class Errands {
 public:
  explicit Errands(HostPointer host) : host_(std::move(host)) {}
  Errands(const Errands&) = delete;
  Errands& operator=(const Errands&) = delete;
  ~Errands() {
    if (inbox_ && !is_inherited()) post([](Inbox& inbox) { inbox.is_closed = true; });
  }

  /// `call` must own all that it uses, and no Python object.
  template <class T>
  T run(std::function<T()> call) {
    if (host_->is_embedded() || is_inherited()) return call();
    await_idle();
    const auto done = std::make_shared<std::promise<void>>();
    const std::shared_future<void> ours = done->get_future().share();
    const auto result = std::make_shared<std::promise<T>>();
    std::function<void()> work = [call = std::move(call), result, done]() mutable {
      try {
        result->set_value(call());
      } catch (...) {
        result->set_exception(std::current_exception());
      }
      call = nullptr;  // So that a port is free as soon as Python drops it.
      done->set_value();
    };
    std::future<T> outcome = result->get_future();
    if (!inbox_) inbox_ = start_runner();
    post([&](Inbox& inbox) { inbox.work = std::move(work); });
    latest_ = ours;
    await(ours);
    return outcome.get();
  }

  [[nodiscard]] bool is_idle() const {
    return !latest_.valid() || is_inherited() || is_done(latest_, {});
  }

  void await_idle() {
    while (!is_idle()) await(std::shared_future{latest_});
  }

 private:
  struct Inbox {
    std::mutex mutex;
    std::condition_variable changed;
    std::function<void()> work;
    bool is_closed = false;
  };

  /// The thread is kept, since on a busy machine a new one waits milliseconds for its first turn.
  static std::shared_ptr<Inbox> start_runner() {
    auto inbox = std::make_shared<Inbox>();
    os::start_thread([inbox] {
      while (const std::function<void()> work = take_work(*inbox)) work();
    }).detach();
    return inbox;
  }

  /// Null once there will be no more.
  static std::function<void()> take_work(Inbox& inbox) {
    std::unique_lock lock{inbox.mutex};
    inbox.changed.wait(lock, [&] { return inbox.work || inbox.is_closed; });
    return std::exchange(inbox.work, nullptr);
  }

  static bool is_done(const std::shared_future<void>& errand, Milliseconds time) {
    return errand.wait_for(time) == std::future_status::ready;
  }

  /// By a forked child, which has no such thread, and whose calls fail at once.
  [[nodiscard]] bool is_inherited() const { return origin_.is_inherited(); }

  template <class Change>
  void post(const Change& change) {
    {
      const std::scoped_lock lock{inbox_->mutex};
      change(*inbox_);
    }
    inbox_->changed.notify_one();
  }

  void await(const std::shared_future<void>& errand) {
    host_->try_for(kForever, [&](Milliseconds time) { return is_done(errand, time); });
  }

  HostPointer host_;
  std::shared_ptr<Inbox> inbox_;
  std::shared_future<void> latest_;
  os::Origin origin_;
};

}  // namespace fpgacm::python
