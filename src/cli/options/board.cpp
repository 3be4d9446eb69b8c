#include "cli/options/board.hpp"

#include "cli/signals.hpp"
#include "text/register_number.hpp"

namespace fpgacm::cli {

void BoardOptions::declare(Options& options) {
  declare_path(options, path_);
  declare_timeout(options, timeout_, "each answer");
  port_.declare(options);
}

Result<Host> BoardOptions::open_host() {
  if (const auto sensible = check_path(path_); !sensible) return sensible.error();
  port_.aim_at(peer_, path_);
  return Host::open(port_.host_options(timeout_));
}

Result<BoardInfo> BoardOptions::identify() {
  auto host = open_host();
  if (!host) return host.error();
  const WakeOnStop waking{*host};
  auto info = host->identify(peer_, {.path = path_, .timeout = timeout_});
  const Result<> sound = host->health();
  return info && !sound ? sound.error() : info;
}

Result<> BoardOptions::with_registers(const std::function<Result<>(Control&)>& use) {
  const auto key = text::key_from_environment();
  if (!key) return key.error();
  auto host = open_host();
  if (!host) return host.error();
  const WakeOnStop waking{*host};
  auto control = host->control(peer_, {.key = *key, .path = path_, .timeout = timeout_});
  if (!control) return control.error();
  const Result<> used = use(*control);
  control->disconnect();
  return used ? host->health() : used;
}

void declare_address(Options& options, std::uint64_t& address) {
  options.required(
      {"ADDRESS", "", "In bytes from the start of the window: hex after 0x, or decimal"}, address,
      [](std::string_view text) { return text::parse_register_number(text, "address", 64); });
}

}  // namespace fpgacm::cli
