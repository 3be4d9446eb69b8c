// Why registers could not be reached, and what is known of an access that failed.
#pragma once

#include <optional>
#include <string_view>

#include <fpgacm/error.hpp>

#include "host/control/transfer.hpp"
#include "mad/control.hpp"

namespace fpgacm::host {

bool has_no_free_slot(const Error& of_connect);
/// In the terms of registers, where the REJ has a meaning of its own for them.
Error control_refused(Error of_connect, std::string_view peer, bool gave_key);

/// For a request that the board answered with a NAK, or by hanging up. Empty if it is not known to
/// have refused. `identity` is from after that.
std::optional<Error> access_refused(const Progress& progress, std::string_view peer,
                                    const std::optional<mad::Identity>& identity);
/// For one that ended for `why`, with requests unanswered.
Error access_in_doubt(const Progress& progress, const Error& why);

}  // namespace fpgacm::host
