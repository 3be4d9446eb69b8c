// Works out which of the usual mistakes gives a wrong ICRC.
#pragma once

#include <string>

#include "mad/frame.hpp"

namespace fpgacm::rules {

/// The fewest mistakes that together give the stored ICRC, in words; empty if none do.
std::string icrc_mistakes(mad::Link link, const mad::Frame& frame);

}  // namespace fpgacm::rules
