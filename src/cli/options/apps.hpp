// --app and --send: what `device` and `listen` do with a connection.
#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "apps/app.hpp"
#include "cli/options/options.hpp"

namespace fpgacm::cli {

class AppOptions {
 public:
  void declare(Options& options);
  /// Empty if neither was given.
  [[nodiscard]] Result<data::AppFactory> factory() const;
  [[nodiscard]] bool streams() const { return !send_.empty() || pattern_; }
  [[nodiscard]] bool echoes() const;

 private:
  data::AppFactory app_;
  std::string send_;
  bool pattern_ = false;
  std::optional<std::uint64_t> pattern_size_;
  std::uint64_t rate_ = 0;
};

}  // namespace fpgacm::cli
