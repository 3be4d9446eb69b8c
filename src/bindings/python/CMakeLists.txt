# Not the first python3 on the PATH, which may be one that the distribution's packages are not for.
set(Python3_EXECUTABLE /usr/bin/python3 CACHE FILEPATH "The Python that the module is for")
find_package(Python3 3.10 REQUIRED COMPONENTS Interpreter Development.Module)
find_package(pybind11 2.9 CONFIG REQUIRED)

Python3_add_library(fpgacm_python MODULE WITH_SOABI module.cpp simulation.cpp)
fpgacm_set_flags(fpgacm_python)
target_include_directories(fpgacm_python PRIVATE ${PROJECT_SOURCE_DIR}/src)
target_link_libraries(fpgacm_python PRIVATE fpgacm::host fpgacm::trace fpgacm::dpi fpgacm::check pybind11::headers)
# pybind11 is slow to optimise further, and with less each chunk costs too much.
target_compile_options(fpgacm_python PRIVATE -O1)
set_target_properties(fpgacm_python PROPERTIES
  OUTPUT_NAME fpgacm
  LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/python
  PYTHON_MINOR ${Python3_VERSION_MINOR})
configure_file(fpgacm_cocotb.py ${PROJECT_BINARY_DIR}/python/fpgacm_cocotb.py COPYONLY)
set(FPGACM_PYTHON_DIR lib/python3.${Python3_VERSION_MINOR}/dist-packages
  CACHE STRING "Where the Python module is installed, under the prefix")
