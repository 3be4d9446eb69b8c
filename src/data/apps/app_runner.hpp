// Runs one connection's app: for a Host, and for the simulated device.
#pragma once

#include <algorithm>
#include <cstdint>
#include <memory>
#include <utility>
#include <vector>

#include "data/apps/app.hpp"

namespace fpgacm::data {

class AppRunner {
 public:
  /// Ahead of the REQ or REP. If the app has private data for that, it goes first in
  /// `private_data`.
  static Result<AppRunner> open(const AppFactory& factory, std::shared_ptr<Endpoint> endpoint,
                                Bytes request, std::vector<std::uint8_t>& private_data);
  /// With a null `app`, it does nothing.
  AppRunner(std::shared_ptr<Endpoint> endpoint, std::unique_ptr<AppInstance> app)
      : endpoint_(std::move(endpoint)), app_(std::move(app)) {}

  /// Call it once the connection is established. After an error, or `wants_to_close`, call `end`
  /// and disconnect.
  Result<> service(Time now);
  /// The connection has ended, or is about to. The app goes, and with it its hold on its source.
  void end();

  [[nodiscard]] bool has_app() const { return app_ != nullptr; }
  [[nodiscard]] bool wants_to_close() const { return app_ && app_->wants_to_close(); }
  [[nodiscard]] AppStatus status() const {
    return app_ ? AppStatus{.finished = app_->finished(), .stream = app_->sent()} : last_;
  }
  [[nodiscard]] Time next_deadline() const {
    return app_ ? std::min(pause_at_, app_->next_turn()) : kNever;
  }
  /// Negative for none.
  [[nodiscard]] int descriptor() const { return app_ ? app_->descriptor() : -1; }

 private:
  /// True if there were any.
  Result<bool> take_completions();

  std::shared_ptr<Endpoint> endpoint_;
  std::unique_ptr<AppInstance> app_;
  AppStatus last_;
  Time pause_at_ = kNever;
  bool started_ = false;
};

}  // namespace fpgacm::data
