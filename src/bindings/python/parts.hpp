// The parts of the module that have a source of their own.
#pragma once

#include <pybind11/pybind11.h>

namespace fpgacm::python {

void define_streams(pybind11::module_& module);
/// These three add to the class Host, so they come after that.
void define_boards(pybind11::module_& module);
void define_inlet(pybind11::module_& module);
void define_recorder(pybind11::module_& module);
void define_runs(pybind11::module_& module);
/// What fpgacm_cocotb.py is built on. These names are for it alone.
void define_simulation(pybind11::module_& module);
/// Gives `help` and `inspect` those of the stubs. It comes last.
void add_signatures(pybind11::module_& module);

}  // namespace fpgacm::python
