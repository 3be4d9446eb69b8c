// Waiting as Python expects: without the GIL, and with its signal handlers running meanwhile.
#pragma once

#include <fmt/format.h>

#include <algorithm>
#include <chrono>
#include <functional>
#include <memory>
#include <thread>

#include <fpgacm/embedded.hpp>

#include "bindings/python/errors.hpp"

namespace fpgacm::python {

inline void run_signal_handlers() {
  if (PyErr_CheckSignals() != 0) throw py::error_already_set{};
}

/// Not with a guard: at exit Python ends a daemon thread as it takes the GIL, and inside a
/// destructor that would abort the process.
inline void without_gil(const std::function<void()>& work) {
  PyThreadState* const state = PyEval_SaveThread();
  try {
    work();
  } catch (...) {
    PyEval_RestoreThread(state);
    throw;
  }
  PyEval_RestoreThread(state);
}

/// Python's Host, which all that it has made shares. The GIL guards its members.
class SharedHost {
 public:
  /// Waits for at most the time given, with no GIL. True once the wait is over.
  using Attempt = std::function<bool(Milliseconds)>;

  explicit SharedHost(Host host, std::shared_ptr<EmbeddedFabric> fabric = {})
      : fabric_(std::move(fabric)), host_(std::move(host)) {}

  Host& host() { return host_; }
  void wake() { ++wakes_; }

  /// Only a signal handler that raises, or `wake`, ends this early, and only between attempts. So
  /// what an attempt has taken always reaches the caller. False at the timeout.
  bool try_for(Milliseconds timeout, const Attempt& attempt, Milliseconds slice = kSlice) {
    const auto start = std::chrono::steady_clock::now();
    const std::uint64_t answered = wakes_answered_;
    for (Milliseconds spent{0};;) {
      run_signal_handlers();
      const Milliseconds time = std::min(slice, timeout - spent);
      if (run(attempt, time)) return true;
      if (wakes_ != answered) {
        wakes_answered_ = wakes_;
        fail({ErrorCode::kCancelled, "wake() ended the wait"});
      }
      const auto elapsed = std::chrono::steady_clock::now() - start;
      spent = fabric_ ? spent + time : std::chrono::floor<Milliseconds>(elapsed);
      if (spent >= timeout) return false;
    }
  }

  void wait(Milliseconds timeout, std::string_view awaited, const Attempt& attempt) {
    if (try_for(timeout, attempt)) return;
    fail({ErrorCode::kTimedOut, fmt::format("waited {} ms for {}", timeout.count(), awaited)});
  }

  /// For a handshake, which the Host's own thread runs, and ends in time.
  void wait_until(const std::function<bool()>& done) {
    const auto attempt = [&](Milliseconds time) {
      if (fabric_) {
        host_.wait(time);
      } else {
        std::this_thread::sleep_for(time);
      }
      return done();
    };
    try_for(kForever, attempt, kHandshakeSlice);
  }

 private:
  static constexpr Milliseconds kSlice{20};  ///< The longest that Ctrl-C goes unnoticed.
  static constexpr Milliseconds kHandshakeSlice{1};

  bool run(const Attempt& attempt, Milliseconds time) const {
    bool over = false;
    // The embedded fabric is for one thread at a time, so there the GIL is its lock.
    if (fabric_) over = attempt(time);
    without_gil([&] {
      if (!fabric_) over = attempt(time);
    });
    return over;
  }

  std::shared_ptr<EmbeddedFabric> fabric_;
  Host host_;
  std::uint64_t wakes_ = 0;
  std::uint64_t wakes_answered_ = 0;
};

template <class T>
bool timed_out(const Result<T>& result) {
  return !result && result.error().code == ErrorCode::kTimedOut;
}

}  // namespace fpgacm::python
