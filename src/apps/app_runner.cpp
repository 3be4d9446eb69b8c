#include "apps/app_runner.hpp"

namespace fpgacm::data {

Result<> AppRunner::service(Time now) {
  if (stopped_) return {};
  Result<> result = run(now);
  stopped_ = !result || finished();
  if (stopped_) pause_at_ = kNever;
  return result;
}

Result<> AppRunner::run(Time now) {
  if (!std::exchange(started_, true)) {
    pause_at_ = after(now, kPause);
    if (auto started = app_->start(); !started) return started;
  }
  while (!finished()) {
    const auto completion = endpoint_->poll();
    if (!completion) break;
    if (completion->status != Completion::Status::kSuccess) {
      return endpoint_->fault().value_or(completion_error(completion->status));
    }
    pause_at_ = after(now, kPause);
    if (auto handled = app_->on_completion(*completion); !handled) return handled;
  }
  if (auto fault = endpoint_->fault(); fault && !finished()) return std::move(*fault);
  if (finished()) return {};
  if (auto turned = app_->on_turn(now); !turned) return turned;
  if (now < pause_at_) return {};
  pause_at_ = kNever;
  return app_->on_pause();
}

}  // namespace fpgacm::data
