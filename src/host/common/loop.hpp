// Waiting on a Host's event loop: from any number of threads, and from one of its own.
#pragma once

#include <atomic>
#include <cstdint>
#include <functional>
#include <mutex>
#include <thread>
#include <vector>

#include "os/doorbell.hpp"
#include "os/loop_mutex.hpp"
#include "port/transport.hpp"

namespace fpgacm::host {

/// What a loop runs.
class Served {
 public:
  /// Does what is due, and never blocks.
  virtual void do_what_is_due() = 0;
  [[nodiscard]] virtual Time next_deadline() const = 0;
  /// Besides the transport's.
  [[nodiscard]] virtual std::vector<int> own_descriptors() const = 0;

 protected:
  ~Served() = default;
};

/// Held by each public call for as long as it runs. Every function of a Loop needs it, but `wake`.
using Lock = std::lock_guard<os::LoopMutex>;

enum class OnSignal : std::uint8_t { kGoOn, kReturn };

class Loop {
 public:
  /// Takes over the transport's sleep. Both must outlive it.
  Loop(Served& served, port::Transport& transport);
  Loop(const Loop&) = delete;
  Loop& operator=(const Loop&) = delete;
  ~Loop();

  [[nodiscard]] Lock lock() const { return Lock{mutex_}; }
  void service();
  /// Serves and sleeps until `done`. False at the deadline, on a `wake`, or if the port has gone.
  bool run_until(const std::function<bool()>& done, Time deadline = kNever,
                 OnSignal on_signal = OnSignal::kGoOn);
  [[nodiscard]] bool port_is_gone() const;
  /// Why `run_until` gave up before its deadline.
  [[nodiscard]] Error interruption() const;

  /// The object was made by the process that this one was forked from. Nothing runs then.
  [[nodiscard]] bool is_inherited() const { return mutex_.is_inherited(); }

  // These four need no lock.
  void wake() noexcept;
  /// For a thread that waits without serving. `wake` notifies all of it.
  os::EventCount& events() { return events_; }
  /// For `answer_wake`, at the start of a blocking call.
  [[nodiscard]] std::uint32_t wakes_answered() const { return wakes_answered_; }
  /// True if a `wake` ends that call.
  bool answer_wake(std::uint32_t answered);

  /// From now on, serves whenever no other thread does.
  void start_thread();

  // For a loop of the user's own.
  [[nodiscard]] int wake_descriptor() const { return mutex_.descriptor(); }
  /// True once for each `wake`.
  bool take_wake_for_user();

 private:
  bool sleep(Time deadline);
  void serve_in_background();

  Served& served_;
  port::Transport& transport_;
  mutable os::LoopMutex mutex_;
  os::EventCount events_;
  std::atomic<std::uint32_t> wakes_answered_ = 0;  ///< By ending a blocking call.
  std::uint32_t wakes_shown_ = 0;                  ///< To the user's own loop.
  std::uint64_t services_ = 0;
  bool signalled_ = false;
  bool ending_ = false;
  std::thread thread_;
};

}  // namespace fpgacm::host
