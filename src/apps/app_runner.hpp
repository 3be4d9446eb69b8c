// Runs one connection's application, for a device or a listener.
#pragma once

#include <algorithm>
#include <memory>
#include <utility>

#include "apps/app.hpp"

namespace fpgacm::data {

class AppRunner {
 public:
  AppRunner(std::shared_ptr<Endpoint> endpoint, std::unique_ptr<App> app)
      : endpoint_(std::move(endpoint)), app_(std::move(app)) {}

  /// Call these once the connection is established. After an error, or `finished`, disconnect.
  Result<> service(Time now);
  [[nodiscard]] Time next_deadline() const {
    return stopped_ ? kNever : std::min(pause_at_, app_->next_turn());
  }
  [[nodiscard]] Time pause_at() const { return pause_at_; }
  /// Negative for none.
  [[nodiscard]] int descriptor() const { return stopped_ ? -1 : app_->descriptor(); }
  [[nodiscard]] bool has_fault() const { return endpoint_->fault().has_value(); }
  [[nodiscard]] bool finished() const { return app_->finished(); }

 private:
  Result<> run(Time now);

  std::shared_ptr<Endpoint> endpoint_;
  std::unique_ptr<App> app_;
  Time pause_at_ = kNever;
  bool started_ = false;
  bool stopped_ = false;
};

}  // namespace fpgacm::data
