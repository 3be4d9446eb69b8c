#include "tools/trace/service_words.hpp"

#include "judge/control.hpp"
#include "text/format.hpp"

namespace fpgacm::trace {

std::string_view purpose_of(ServiceId service, bool is_lookup) {
  if (is_lookup) return judge::is_identity_service(service) ? "identity" : "";
  return judge::is_register_service(service) ? "registers" : "";
}

std::string service_words(ServiceId service, bool is_lookup) {
  const std::string_view purpose = purpose_of(service, is_lookup);
  return text::service_name(service) + (purpose.empty() ? "" : fmt::format(" ({})", purpose));
}

}  // namespace fpgacm::trace
