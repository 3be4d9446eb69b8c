#include "cli/options/apps.hpp"

#include "apps/test_apps.hpp"
#include "cli/options/shared.hpp"
#include "stream/files.hpp"
#include "text/format.hpp"

namespace fpgacm::cli {
namespace {

Result<data::AppFactory> parse_app(std::string_view name) {
  if (name == "rping") return data::AppFactory{data::open_rping};
  if (name == "echo") return data::AppFactory{data::open_echo};
  return text::invalid_argument(text::quote(name) + " is not one of rping, echo");
}

}  // namespace

void AppOptions::declare(Options& options) {
  options.value({"--app", "NAME",
                 "rping serves 'rping -c'; echo returns each SEND and datagram, and serves "
                 "ucmatose and udaddy"},
                app_, parse_app);
  options.value({"--send", "FILE", "Stream this file to each 'fpgacm connect --receive'"}, send_,
                parse_name);
}

bool AppOptions::echoes() const {
  const auto* open = app_.target<decltype(&data::open_echo)>();
  return open != nullptr && *open == data::open_echo;
}

Result<data::AppFactory> AppOptions::factory() const {
  if (send_.empty()) return app_;
  if (app_) return text::invalid_argument("--app and --send exclude each other");
  if (const auto readable = data::open_source(send_); !readable) return readable.error();
  return data::stream_sender([path = send_] { return data::open_source(path); });
}

}  // namespace fpgacm::cli
