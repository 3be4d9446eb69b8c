// Runs one connection's application, for a device or a listener.
#pragma once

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
  [[nodiscard]] Time next_deadline() const { return pause_at_; }
  [[nodiscard]] bool finished() const { return app_->finished(); }
  [[nodiscard]] Completion::Status last_status() const { return last_status_; }

 private:
  Result<> run(Time now);

  std::shared_ptr<Endpoint> endpoint_;
  std::unique_ptr<App> app_;
  Time pause_at_ = kNever;
  Completion::Status last_status_ = Completion::Status::kSuccess;
  bool started_ = false;
  bool stopped_ = false;
};

}  // namespace fpgacm::data
