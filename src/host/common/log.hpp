// Tells the user's log of a step, and formats nothing if there is no log.
#pragma once

#include <functional>
#include <string_view>
#include <utility>

#include "text/format.hpp"

namespace fpgacm::host {

class Log {
 public:
  explicit Log(std::function<void(std::string_view)> sink) : sink_(std::move(sink)) {}

  template <class... Args>
  void operator()(fmt::format_string<Args...> format, Args&&... args) const {
    if (sink_) sink_(fmt::format(format, std::forward<Args>(args)...));
  }

 private:
  std::function<void(std::string_view)> sink_;
};

}  // namespace fpgacm::host
