// Waiting as Python expects: without the GIL, and with its signal handlers running meanwhile.
#pragma once

#include <fmt/format.h>

#include <algorithm>
#include <chrono>
#include <deque>
#include <functional>
#include <memory>
#include <optional>

#include <fpgacm/embedded.hpp>
#include <fpgacm/stream.hpp>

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

/// Calls `attempt`, which may wait a moment, without the GIL until it returns true.
inline void await_with_signals(const std::function<bool()>& attempt) {
  bool is_over = false;
  while (!is_over) {
    run_signal_handlers();
    without_gil([&] { is_over = attempt(); });
  }
}

/// Set for as long as this lives.
class Flag {
 public:
  explicit Flag(bool& flag) : flag_(flag) { flag_ = true; }
  Flag(const Flag&) = delete;
  Flag& operator=(const Flag&) = delete;
  ~Flag() { flag_ = false; }

 private:
  bool& flag_;
};

template <class T>
bool timed_out(const Result<T>& result) {
  return !result && result.error().code == ErrorCode::kTimedOut;
}

inline Error waited_in_vain(Milliseconds timeout, std::string_view awaited) {
  return {ErrorCode::kTimedOut, fmt::format("waited {} ms for {}", timeout.count(), awaited)};
}

struct OpenWriter {
  StreamWriter writer;
  SendOptions options;
};

/// Python's Host, which all that it has made shares. The GIL guards its members.
class SharedHost {
 public:
  /// Waits for at most the time given, with no GIL. True once the wait is over.
  using Attempt = std::function<bool(Milliseconds)>;

  explicit SharedHost(Host host, std::shared_ptr<EmbeddedFabric> fabric = {})
      : fabric_(std::move(fabric)), host_(std::move(host)) {}

  Host& host() { return host_; }
  [[nodiscard]] bool is_embedded() const { return fabric_ != nullptr; }
  void wake() { ++wakes_; }

  /// Lets other threads run meanwhile. The embedded fabric is for one thread at a time, so there
  /// the GIL is its lock.
  void block(const std::function<void()>& work) const {
    if (fabric_) work();
    without_gil([&] {
      if (!fabric_) work();
    });
  }

  /// Calls `step`, with the GIL and the time that it may `block` for, until it returns true. Only a
  /// signal handler that raises, or `wake`, ends this early, and only between steps. False at the
  /// timeout.
  template <class Step>
  bool repeat(Milliseconds timeout, const Step& step) {
    const auto start = std::chrono::steady_clock::now();
    const std::uint64_t answered = wakes_answered_;
    share_gil(start);
    for (Milliseconds spent{0};;) {
      run_signal_handlers();
      const Milliseconds time = std::min(kSlice, timeout - spent);
      if (step(time)) return true;
      if (wakes_ != answered) {
        wakes_answered_ = wakes_;
        fail({ErrorCode::kCancelled, "wake() ended the wait"});
      }
      const auto elapsed = std::chrono::steady_clock::now() - start;
      spent = fabric_ ? spent + time : std::chrono::floor<Milliseconds>(elapsed);
      if (spent >= timeout) return false;
    }
  }

  template <class Step>
  void wait_in_steps(Milliseconds timeout, std::string_view awaited, const Step& step) {
    if (!repeat(timeout, step)) fail(waited_in_vain(timeout, awaited));
  }

  bool try_for(Milliseconds timeout, const Attempt& attempt) {
    return repeat(timeout, [&](Milliseconds time) {
      bool is_over = false;
      block([&] { is_over = attempt(time); });
      return is_over;
    });
  }

  void wait(Milliseconds timeout, std::string_view awaited, const Attempt& attempt) {
    if (!try_for(timeout, attempt)) fail(waited_in_vain(timeout, awaited));
  }

  /// For a handshake, which ends in time. `attempt` waits for it, and then `is_over` is asked.
  void wait_for_handshake(const std::function<Result<>(Milliseconds)>& attempt,
                          const std::function<bool()>& is_over) {
    Result<> waited;
    try_for(kForever, [&](Milliseconds time) {
      waited = attempt(time);
      return is_over() || (!waited && !timed_out(waited));
    });
    if (!is_over()) must(waited);
  }

  // What `accept` and `send` took, and Python lost before any use. The next call returns it.
  std::deque<Connection>& lost_connections() { return lost_connections_; }
  std::deque<OpenWriter>& lost_writers() { return lost_writers_; }

 private:
  static constexpr Milliseconds kSlice{20};  ///< The longest that Ctrl-C goes unnoticed.

  /// A loop in C, such as `list(stream)`, may never have to wait. A thread asks for the GIL only
  /// after 5 ms without a release, so more frequent ones would not let it in.
  void share_gil(std::chrono::steady_clock::time_point now) {
    if (now - gil_shared_at_ < kSlice) return;
    gil_shared_at_ = now;
    without_gil([] {});
  }

  std::shared_ptr<EmbeddedFabric> fabric_;
  Host host_;
  std::deque<Connection> lost_connections_;
  std::deque<OpenWriter> lost_writers_;
  std::uint64_t wakes_ = 0;
  std::uint64_t wakes_answered_ = 0;
  std::chrono::steady_clock::time_point gil_shared_at_;
};

using HostPointer = std::shared_ptr<SharedHost>;

}  // namespace fpgacm::python
