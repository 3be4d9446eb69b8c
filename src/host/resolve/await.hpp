// Turning a question to the Resolver into a blocking call.
#pragma once

#include <functional>
#include <optional>
#include <utility>

#include "host/common/loop.hpp"
#include "host/resolve/resolver.hpp"

namespace fpgacm::host {

/// For a Host, whose loop serves its resolver with all else.
Result<> serve_until(Loop& loop, Resolver& resolver, const std::function<bool()>& done);
/// For a port that has no Host. Packets that are not the SA's are dropped meanwhile.
Result<> serve_until(port::Transport& port, Resolver& resolver, const std::function<bool()>& done);

/// `start` takes the callback, and returns its ticket or an error.
template <class T, class LoopOrPort, class Start>
Result<T> await_resolver(LoopOrPort& served_by, Resolver& resolver, Start start) {
  std::optional<Result<T>> result;
  const Result<Resolver::Ticket> ticket =
      start([&](Result<T> outcome) { result = std::move(outcome); });
  if (!ticket) return ticket.error();
  const Result<> served = serve_until(served_by, resolver, [&] { return result.has_value(); });
  if (served) return std::move(*result);
  resolver.cancel(*ticket);
  return served.error();
}

}  // namespace fpgacm::host
