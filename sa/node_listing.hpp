// The job of listing every port: one table, or LID by LID where tables arrive cut short (ibsim).
#pragma once

#include <optional>
#include <span>

#include "sa/exchange.hpp"

namespace fpgacm::sa {

class NodeListing {
 public:
  explicit NodeListing(std::span<NodeRecord> out) : out_(out) {}

  [[nodiscard]] Request request(const Context& context) const;
  void begin_answer();
  void take(Bytes record);
  std::optional<Outcome> end_answer(const Context& context, bool cut);

 private:
  std::span<NodeRecord> out_;
  NodeList list_;
  Lid highest_;
};

}  // namespace fpgacm::sa
