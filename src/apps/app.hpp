// What a device or a listener does with a connection once it has accepted it.
#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <vector>

#include "qp/endpoint.hpp"

namespace fpgacm::data {

inline constexpr Duration kPause = std::chrono::seconds{1};

/// One connection's application.
class App {
 public:
  App() = default;
  App(const App&) = delete;
  App& operator=(const App&) = delete;
  virtual ~App() = default;

  /// The handshake is over, so it may send. After an error from either, the owner disconnects.
  virtual Result<> start() { return {}; }
  /// Gets successful completions only, and none before `start`.
  virtual Result<> on_completion(const Completion& completion) = 0;
  /// Nothing has completed for `kPause`. It comes once for each such pause.
  virtual Result<> on_pause() { return {}; }
  /// After each batch of completions, when `next_turn` has come or `descriptor` is readable, and at
  /// other times too.
  virtual Result<> on_turn(Time /*now*/) { return {}; }
  [[nodiscard]] virtual Time next_turn() const { return kNever; }
  /// Negative for none.
  [[nodiscard]] virtual int descriptor() const { return -1; }
  /// It wants the owner to disconnect.
  [[nodiscard]] virtual bool finished() const { return false; }
};

struct OpenedApp {
  std::unique_ptr<App> app;                ///< Null if it has nothing to do on this connection.
  std::vector<std::uint8_t> private_data;  ///< For the REP; if empty, the owner's own.
};

/// Called before the REP is sent, to allocate memory and post receives. The endpoint outlives the
/// app. An error refuses the connection, with REJ 28 and as much of its cause as fits.
using AppFactory = std::function<Result<OpenedApp>(Endpoint& endpoint, Bytes request_data)>;

}  // namespace fpgacm::data
