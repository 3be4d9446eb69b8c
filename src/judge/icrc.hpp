// Works out which of the usual mistakes gives a wrong ICRC.
#pragma once

#include <string>

#include "mad/frame.hpp"

namespace fpgacm::judge {

/// The fewest mistakes that together give the stored ICRC, in words; empty if none do.
/// `ethernet` is the frame's Ethernet header, if that is known.
std::string icrc_mistakes(mad::Link link, const mad::Frame& frame, Bytes ethernet = {});

}  // namespace fpgacm::judge
