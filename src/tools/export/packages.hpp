// The constants as source text.
#pragma once

#include <string>

namespace fpgacm::exports {

std::string c_header();
std::string systemverilog_package();
std::string vhdl_package();

}  // namespace fpgacm::exports
