// Turning a question to the Resolver into a blocking call.
#pragma once

#include <optional>
#include <utility>

#include "host/core.hpp"

namespace fpgacm::host {

/// `start` takes the callback, and returns its ticket or an error.
template <class T, class Start>
Result<T> await_resolver(Core& core, Start start) {
  std::optional<Result<T>> result;
  const Result<Resolver::Ticket> ticket =
      start([&](Result<T> outcome) { result = std::move(outcome); });
  if (!ticket) return ticket.error();
  if (core.run_until([&] { return result.has_value(); })) return std::move(*result);
  core.resolver().cancel(*ticket);
  return core.interruption();
}

}  // namespace fpgacm::host
