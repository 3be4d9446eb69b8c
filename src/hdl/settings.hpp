// A module's parameters, as the SystemVerilog hands them over.
#pragma once

#include <cstdint>
#include <string_view>

#include "hdl/model.hpp"

namespace fpgacm::hdl {

/// `name` is the parameter's own. The error names it.
Result<> set_number(Settings& settings, std::string_view name, std::uint64_t value);
Result<> set_text(Settings& settings, std::string_view name, std::string_view value);
/// Once all are set. It does nothing with no PCAP, or a second time.
Result<> open_recorder(Settings& settings);

}  // namespace fpgacm::hdl
