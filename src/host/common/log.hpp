// Tells the user's log of a step, and formats nothing if there is no log.
#pragma once

#include <functional>
#include <string_view>
#include <utility>

#include "text/format.hpp"

namespace fpgacm::host {

class Log {
 public:
  explicit Log(std::function<void(std::string_view)> sink, Spelling spelling = Spelling::kCpp)
      : sink_(std::move(sink)), spelling_(spelling) {}

  template <class... Args>
  void operator()(fmt::format_string<Args...> format, Args&&... args) const {
    if (sink_) sink_(fmt::format(format, std::forward<Args>(args)...));
  }
  /// For a line that names options.
  void advise(const text::Advice& line) const {
    if (sink_) sink_(line.spelled(spelling_));
  }

 private:
  std::function<void(std::string_view)> sink_;
  Spelling spelling_;
};

}  // namespace fpgacm::host
