// --name and --lease: the ServiceRecord of `device` and `listen`.
#pragma once

#include <chrono>
#include <string>

#include "cli/options/options.hpp"
#include "cli/options/shared.hpp"
#include "cli/output.hpp"
#include "text/parse.hpp"

namespace fpgacm::cli {

struct NameOptions {
  void declare(
      Options& options,
      const std::string& help = "Register the first service with the SA, for 'connect --service'") {
    options.value({"--name", "NAME", help}, name, parse_name);
    options.value({"--lease", "SECONDS", "How long the name outlives us if we die (default: 60)"},
                  lease, [](std::string_view text) -> Result<std::chrono::seconds> {
                    const auto seconds = text::parse_number(text, "lease", 1, 0xffff'fffe);
                    if (!seconds) return seconds.error();
                    return std::chrono::seconds{*seconds};
                  });
  }

  /// A name needs a port with an SA.
  [[nodiscard]] std::optional<Peer> towards() const {
    return name.empty() ? std::nullopt : std::optional{kAnyGuid};
  }

  std::string name;
  std::chrono::seconds lease = kDefaultLease;
};

/// A name that could not be removed is no failure, since its lease runs out.
inline void note_if_kept(const Result<>& removed) {
  if (!removed) Output::note("the name stays until its lease ends: " + removed.error().cause);
}

}  // namespace fpgacm::cli
