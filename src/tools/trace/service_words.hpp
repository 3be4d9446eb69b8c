// The names of the services that every board has.
#pragma once

#include <string>
#include <string_view>

#include <fpgacm/ids.hpp>

namespace fpgacm::trace {

/// "registers" or "identity" for the services of those, and otherwise empty.
std::string_view purpose_of(ServiceId service, bool is_lookup);
/// "tcp:7472 (registers)", "tcp:7471".
std::string service_words(ServiceId service, bool is_lookup);

}  // namespace fpgacm::trace
