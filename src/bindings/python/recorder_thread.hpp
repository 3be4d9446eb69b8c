// A Recorder on a thread that never takes the GIL. What it has for Python waits in a queue.
#pragma once

#include <condition_variable>
#include <cstddef>
#include <deque>
#include <exception>
#include <mutex>
#include <optional>
#include <string>
#include <thread>
#include <utility>
#include <variant>

#include <fpgacm/recorder.hpp>

#include "bindings/python/inlet.hpp"
#include "os/threads.hpp"

namespace fpgacm::python {

/// Any thread may call. The mutex guards all that follows it.
class RecorderThread {
 public:
  /// The run waits for `on_connect`, or with `inlet` for `setup`.
  struct Question {
    [[nodiscard]] std::string callback() const { return inlet ? "setup" : "on_connect"; }

    Guid guid{};
    std::optional<InletInfo> inlet{};
    std::uint64_t number = 0;
  };
  /// From `setup`, it may have the board's QPN.
  using Answer = Result<std::optional<Qpn>>;
  using Call = std::variant<RecorderEvent, Question>;

  RecorderThread() = default;
  RecorderThread(const RecorderThread&) = delete;
  RecorderThread& operator=(const RecorderThread&) = delete;
  ~RecorderThread() {
    if (!thread_.joinable()) return;
    stop();
    thread_.join();
  }

  /// `options` may call `tell` and `ask`.
  Result<> start(Host& host, const Peer& peer, RecordOptions options) {
    auto made = Recorder::create(host, peer, std::move(options));
    if (!made) return made.error();
    recorder_.emplace(std::move(*made));
    thread_ = os::start_thread([this] {
      Result<> outcome = run();
      change([&] { outcome_ = std::move(outcome); });
    });
    return {};
  }

  [[nodiscard]] const Recorder& recorder() const { return *recorder_; }

  /// From here on it saves what it has without waiting for any callback.
  void stop() {
    recorder_->stop();
    change([&] { is_stopped_ = true; });
  }

  /// Empty if the run is not over by then.
  std::optional<Result<>> await_outcome(Milliseconds timeout) {
    std::unique_lock lock{mutex_};
    changed_.wait_for(lock, timeout, [&] { return outcome_.has_value(); });
    return outcome_;
  }

  void tell(const RecorderEvent& event) {
    std::unique_lock lock{mutex_};
    changed_.wait(lock, [&] { return calls_.size() < kMostCalls || is_stopped_; });
    calls_.emplace_back(event);
    changed_.notify_all();
  }

  Answer ask(Question question) {
    std::unique_lock lock{mutex_};
    answer_.reset();
    question.number = ++asked_;
    calls_.emplace_back(question);
    changed_.notify_all();
    changed_.wait_for(lock, kLongestOnConnect, [&] { return answer_ || is_stopped_; });
    if (answer_) return *answer_;
    std::erase_if(calls_, [](const Call& call) { return std::holds_alternative<Question>(call); });
    if (is_stopped_)
      return Error{ErrorCode::kCancelled, "it was stopped during " + question.callback()};
    return Error{ErrorCode::kTimedOut, question.callback() + " did not return in time"};
  }

  /// Waits. Empty once the run is over and all have been taken.
  std::optional<Call> take_call() {
    std::unique_lock lock{mutex_};
    changed_.wait(lock, [&] { return !calls_.empty() || outcome_; });
    if (calls_.empty()) return std::nullopt;
    Call call = std::move(calls_.front());
    calls_.pop_front();
    changed_.notify_all();
    return call;
  }

  void answer(const Question& question, Answer result) {
    change([&] {
      if (question.number == asked_) answer_ = std::move(result);
    });
  }

 private:
  static constexpr std::size_t kMostCalls = 4096;

  Result<> run() {
    try {
      Result<> outcome = recorder_->run();
      static_cast<void>(recorder_->close());  // A lost DREP spoils no data.
      return outcome;
    } catch (const std::exception& error) {
      return Error{ErrorCode::kSystem, error.what()};
    }
  }

  template <class Change>
  void change(const Change& apply) {
    const std::scoped_lock lock{mutex_};
    apply();
    changed_.notify_all();
  }

  std::optional<Recorder> recorder_;
  std::thread thread_;
  std::mutex mutex_;
  std::condition_variable changed_;
  std::deque<Call> calls_;
  std::uint64_t asked_ = 0;
  std::optional<Answer> answer_;
  std::optional<Result<>> outcome_;
  bool is_stopped_ = false;
};

}  // namespace fpgacm::python
