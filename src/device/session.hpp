// The data side of one of the device's connections: its queue pair, and the app that uses it.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <vector>

#include "apps/app_runner.hpp"
#include "fpga_ref/responder/responder.hpp"
#include "qp/soft/engine_endpoint.hpp"

namespace fpgacm::device {

class Session {
 public:
  /// Of each XRC connection.
  static constexpr std::uint32_t kSrqs = 2;

  /// Answers `kOpened`. If the app has private data for the REP, that replaces `reply`.
  static Result<std::unique_ptr<Session>> open(const ref::Event& event, std::uint64_t seed,
                                               const data::AppFactory& factory,
                                               std::vector<std::uint8_t>& reply);

  /// The app starts at the next `run`.
  void establish();
  /// Ahead of each packet. With no app, the buffer that discards messages is made only now.
  void expect_data();
  /// Gives the app what is due. Says once that the connection must end, because the app has
  /// finished or with an error. The app is gone by then.
  std::optional<Result<>> run(Time now);
  /// Ends the app.
  void stop();
  [[nodiscard]] int descriptor() const { return runner_ ? runner_->descriptor() : -1; }
  ref::QueuePair& engine() { return endpoint_->engine(); }
  [[nodiscard]] Time next_deadline() const { return runner_ ? runner_->next_deadline() : kNever; }

 private:
  std::shared_ptr<data::EngineEndpoint> endpoint_;
  std::optional<data::AppRunner> runner_;  ///< Empty until it is needed, and once stopped.
  bool established_ = false;
  bool stopped_ = false;
};

}  // namespace fpgacm::device
