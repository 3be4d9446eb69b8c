// The responder's transition table as a picture.
#pragma once

#include <string>

namespace fpgacm::exports {

/// In Mermaid. An arrow has a line for each row of the table: "input / message sent".
std::string state_diagram();

}  // namespace fpgacm::exports
