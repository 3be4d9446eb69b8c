// The data side of one of the device's connections: its queue pair, and the app that uses it.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <vector>

#include "data/apps/app_runner.hpp"
#include "data/qp/soft/engine_endpoint.hpp"
#include "fpga_ref/responder/responder.hpp"

namespace fpgacm::device {

class ServedQp {
 public:
  /// Of each XRC connection.
  static constexpr std::uint32_t kSrqs = 2;

  /// Answers `kOpened`. If the app has private data for the REP, that goes first in `reply`.
  static Result<std::unique_ptr<ServedQp>> open(const ref::Event& event, std::uint64_t seed,
                                                const data::AppFactory& factory,
                                                std::vector<std::uint8_t>& reply);

  /// The app starts at the next `run`.
  void establish() { established_ = true; }
  /// Ahead of each packet. With no app, the buffer that discards messages is made only now.
  void expect_data();
  /// Gives the app what is due. Says once that the connection must end, because the app has
  /// finished or with an error. The app is gone by then.
  std::optional<Result<>> run(Time now);
  /// Ends the app.
  void stop();
  [[nodiscard]] int descriptor() const { return runner_.descriptor(); }
  [[nodiscard]] AppStatus app_status() const { return runner_.status(); }
  [[nodiscard]] bool is_streaming() const {
    return established_ && !stopped_ && app_status().stream;
  }
  ref::QueuePair& engine() { return endpoint_->engine(); }
  [[nodiscard]] Time next_deadline() const { return runner_.next_deadline(); }

 private:
  std::shared_ptr<data::EngineEndpoint> endpoint_;
  data::AppRunner runner_{nullptr, nullptr};
  bool established_ = false;
  bool stopped_ = false;
};

}  // namespace fpgacm::device
