# Not the first python3 on the PATH, which may be one that the distribution's packages are not for.
find_program(Python3_EXECUTABLE python3 HINTS /usr/bin DOC "The Python that the module is for")
find_package(Python3 3.9 REQUIRED COMPONENTS Interpreter Development.Module)
find_package(pybind11 2.9 CONFIG REQUIRED)

Python3_add_library(fpgacm_python MODULE WITH_SOABI module.cpp streams.cpp boards.cpp simulation.cpp)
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

if(Python3_SITEARCH MATCHES "/dist-packages$")
  # Debian's Python looks here under /usr/local, and not where its posix_prefix scheme says.
  set(folder lib/python3.${Python3_VERSION_MINOR}/dist-packages)
else()
  execute_process(COMMAND ${Python3_EXECUTABLE} -c
    "import sysconfig; print(sysconfig.get_path('platlib', 'posix_prefix', {'platbase': '.'}))"
    OUTPUT_VARIABLE folder OUTPUT_STRIP_TRAILING_WHITESPACE COMMAND_ERROR_IS_FATAL ANY)
endif()
set(FPGACM_PYTHON_DIR ${folder} CACHE STRING "Where the Python module is installed, under the prefix")
