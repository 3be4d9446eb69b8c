// Looks on the link for why a story failed or lost packets.
#pragma once

#include <string>

#include "tools/explain/story.hpp"
#include "tools/trace/links/link_events.hpp"
#include "tools/trace/links/neighbours.hpp"

namespace fpgacm::trace {

/// For a story that is concluded. What is found is a fault only beside a failure that it can
/// explain, a note beside a loss that was mended, and otherwise nothing.
void add_link_causes(Story& story, const LinkEvents& events, const Neighbours& neighbours);

/// "192.0.2.1 asks 3 times for ...".
std::string words_of(const LinkEvents::Unanswered& unanswered);

}  // namespace fpgacm::trace
