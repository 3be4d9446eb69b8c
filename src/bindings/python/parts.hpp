// The parts of the module that have a source of their own.
#pragma once

#include <pybind11/pybind11.h>

namespace fpgacm::python {

void define_streams(pybind11::module_& module);
/// It adds to the class Host, so it comes after that.
void define_boards(pybind11::module_& module);
/// What fpgacm_cocotb.py is built on. These names are for it alone.
void define_simulation(pybind11::module_& module);

}  // namespace fpgacm::python
