#include "tools/export/diagram.hpp"

#include <fmt/format.h>

#include <map>
#include <utility>

#include "fpga_ref/responder/transitions.hpp"

namespace fpgacm::exports {

std::string state_diagram() {
  std::map<std::pair<ref::State, ref::State>, std::string> arrows;
  for (const ref::Transition& row : ref::kTransitions) {
    std::string& label = arrows[{row.state, row.next}];
    if (!label.empty()) label += "<br>";
    label += name_of(row.input);
    if (row.send != ref::Send::kNothing) label += fmt::format(" / {}", name_of(row.send));
  }
  std::string text = fmt::format("stateDiagram-v2\n  [*] --> {}\n", name_of(ref::State::kFree));
  for (const auto& [ends, label] : arrows) {
    text += fmt::format("  {} --> {}: {}\n", name_of(ends.first), name_of(ends.second), label);
  }
  return text;
}

}  // namespace fpgacm::exports
