// Packets that are no MADs, as `fpgacm decode --data` shows them.
#pragma once

#include <string>

#include "text/json.hpp"
#include "tools/trace/message.hpp"

namespace fpgacm::trace {

/// "RC_WRITE_ONLY_IMM qpn=0x000011 psn=...": what follows the addresses in its line.
void append_data_words(const Message& message, std::string& out);
/// An event, which a reader of JSON traces passes over.
text::Json data_json(const Message& message);

}  // namespace fpgacm::trace
