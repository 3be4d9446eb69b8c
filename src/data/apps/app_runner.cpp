#include "data/apps/app_runner.hpp"

#include <tuple>

#include "data/apps/test_apps.hpp"

namespace fpgacm::data {

Result<AppRunner> AppRunner::open(const AppFactory& factory, std::shared_ptr<Endpoint> endpoint,
                                  Bytes request, std::vector<std::uint8_t>& private_data) {
  const bool is_xrc_target = !endpoint->srqs().empty();  // Other apps send, and it cannot.
  auto opened = is_xrc_target ? open_discard(*endpoint, request) : factory(*endpoint, request);
  if (!opened) return opened.error();
  private_data.insert(private_data.begin(), opened->private_data.begin(),
                      opened->private_data.end());
  return AppRunner{std::move(endpoint), std::move(opened->app)};
}

Result<> AppRunner::service(Time now) {
  if (!app_) return {};
  if (!std::exchange(started_, true)) {
    pause_at_ = after(now, kPause);
    if (auto started = app_->start(); !started) return started;
  }
  const Result<bool> took = take_completions();
  if (!took) return took.error();
  if (*took) pause_at_ = after(now, kPause);
  if (wants_to_close()) return {};
  if (auto fault = endpoint_->fault()) return std::move(*fault);
  if (auto turned = app_->on_turn(now); !turned) return turned;
  if (now < pause_at_) return {};
  pause_at_ = kNever;
  return app_->on_pause();
}

Result<bool> AppRunner::take_completions() {
  bool took = false;
  while (!wants_to_close()) {
    const auto completion = endpoint_->poll();
    if (!completion) break;
    if (completion->status != Completion::Status::kSuccess) {
      return endpoint_->fault().value_or(completion_error(completion->status));
    }
    took = true;
    if (auto handled = app_->on_completion(*completion); !handled) return handled.error();
  }
  return took;
}

void AppRunner::end() {
  if (app_) {
    // The last completion can come together with the DREQ. Those behind it are flushes.
    if (started_) std::ignore = take_completions();
    last_ = {app_->finished(), app_->on_end(), app_->sent()};
  }
  app_.reset();
  endpoint_.reset();
}

}  // namespace fpgacm::data
