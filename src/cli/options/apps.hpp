// --app and --send: what `device` and `listen` do with a connection.
#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include <fpgacm/app.hpp>

#include "cli/options/options.hpp"

namespace fpgacm::cli {

class AppOptions {
 public:
  void declare(Options& options);
  /// Empty if neither was given.
  [[nodiscard]] Result<std::optional<App>> app() const;
  [[nodiscard]] bool streams() const { return !send_.empty() || pattern_ || frames_; }
  [[nodiscard]] bool is_empty() const { return !named_ && !streams(); }
  [[nodiscard]] bool echoes() const { return named_ == Named::kEcho; }

 private:
  enum class Named : std::uint8_t { kRping, kEcho };

  std::optional<Named> named_;
  std::string send_;
  bool pattern_ = false;
  bool frames_ = false;
  std::optional<std::uint64_t> frame_size_;
  std::optional<std::uint64_t> pattern_size_;
  std::uint64_t rate_ = 0;
};

}  // namespace fpgacm::cli
