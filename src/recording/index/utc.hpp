// Times, as an index and a file's name have them.
#pragma once

#include <optional>
#include <string>

#include <fpgacm/run.hpp>

namespace fpgacm::recording {

UtcTime utc_now();
/// "20260301T180000.000Z": it sorts by time, and any file system takes it.
std::string utc_for_name(UtcTime time);
/// What `utc_string` gives.
std::optional<UtcTime> parse_utc(const std::string& words);

}  // namespace fpgacm::recording
