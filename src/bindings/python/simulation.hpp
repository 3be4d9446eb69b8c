// What fpgacm_cocotb.py is built on. These names are for it alone.
#pragma once

#include <pybind11/pybind11.h>

namespace fpgacm::python {

void define_simulation(pybind11::module_& module);

}  // namespace fpgacm::python
