// --app and --send: what `device` and `listen` do with a connection.
#pragma once

#include <string>

#include "apps/app.hpp"
#include "cli/options/options.hpp"

namespace fpgacm::cli {

class AppOptions {
 public:
  void declare(Options& options);
  /// Empty if neither was given.
  [[nodiscard]] Result<data::AppFactory> factory() const;
  [[nodiscard]] bool streams() const { return !send_.empty(); }
  [[nodiscard]] bool echoes() const;

 private:
  data::AppFactory app_;
  std::string send_;
};

}  // namespace fpgacm::cli
