// What a device or a listener does with a connection once it has accepted it.
#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string_view>
#include <utility>
#include <vector>

#include <fpgacm/app.hpp>

#include "data/qp/endpoint.hpp"

namespace fpgacm::data {

inline constexpr Duration kPause = std::chrono::seconds{1};

/// One connection's application.
class AppInstance {
 public:
  AppInstance() = default;
  AppInstance(const AppInstance&) = delete;
  AppInstance& operator=(const AppInstance&) = delete;
  virtual ~AppInstance() = default;

  /// The handshake is over, so it may send. After an error from either, the owner disconnects.
  virtual Result<> start() { return {}; }
  /// Gets successful completions only, and none before `start`.
  virtual Result<> on_completion(const Completion& completion) = 0;
  /// Nothing has completed for `kPause`. It comes once for each such pause.
  virtual Result<> on_pause() { return {}; }
  /// After each batch of completions, when `next_turn` has come or `descriptor` is readable, and at
  /// other times too.
  virtual Result<> on_turn(Time /*now*/) { return {}; }
  /// The connection has ended or is about to, and nothing more is called.
  virtual std::optional<Dropped> on_end() { return std::nullopt; }
  [[nodiscard]] virtual Time next_turn() const { return kNever; }
  /// Negative for none.
  [[nodiscard]] virtual int descriptor() const { return -1; }
  [[nodiscard]] virtual std::optional<SentCounts> sent() const { return std::nullopt; }
  /// It has done all that it had to.
  [[nodiscard]] virtual bool finished() const { return false; }
  [[nodiscard]] virtual bool wants_to_close() const { return finished(); }
};

struct OpenedApp {
  std::unique_ptr<AppInstance> app;        ///< Null if it has nothing to do on this connection.
  std::vector<std::uint8_t> private_data;  ///< For the REP. The owner's own goes behind it.
};

/// Called before the REP is sent, to allocate memory and post receives. The endpoint outlives the
/// app. An error refuses the connection, with REJ 28 and its `refusal_for`.
using AppFactory = std::function<Result<OpenedApp>(Endpoint& endpoint, Bytes request_data)>;

/// What a public App holds.
struct AppRecipe {
  enum class Sends : std::uint8_t { kNoStream, kBytes, kFrames };

  static App app_of(AppFactory factory, Sends sends = Sends::kNoStream) {
    return App{std::make_shared<const AppRecipe>(AppRecipe{std::move(factory), sends})};
  }
  /// Null if the App has been moved from.
  static const AppRecipe* in(const App& app) { return app.recipe_.get(); }

  AppFactory factory;
  Sends sends = Sends::kNoStream;
};

/// Marks an error with words that a peer may be told. Its cause may name our files, and stays here.
Error telling_peer(Error error, std::string_view words);
/// The private data of the REJ for an error: those words, which it takes out, or else general ones.
std::vector<std::uint8_t> refusal_for(Error& error);

}  // namespace fpgacm::data
