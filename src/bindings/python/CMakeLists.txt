# Not the first python3 on the PATH, which may be one that the distribution's packages are not for.
find_program(Python3_EXECUTABLE python3 HINTS /usr/bin DOC "The Python that the module is for")
find_package(Python3 3.9 COMPONENTS Interpreter Development.Module)
if(Python3_FOUND)
  find_package(pybind11 2.9 CONFIG)
endif()
if(NOT pybind11_FOUND)
  message(FATAL_ERROR "fpgacm: the Python module needs Python 3.9 or later with its headers, and pybind11. "
    "On Debian or Ubuntu: apt install python3-dev pybind11-dev")
endif()

# Now, and not in the build, so that the linters find every source.
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS fpgacm.pyi write_signatures.py)
execute_process(COMMAND ${Python3_EXECUTABLE} write_signatures.py fpgacm.pyi
  WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR} OUTPUT_VARIABLE signatures COMMAND_ERROR_IS_FATAL ANY)
file(CONFIGURE OUTPUT stub_signatures.cpp CONTENT "@signatures@" @ONLY)

Python3_add_library(fpgacm_python MODULE WITH_SOABI module.cpp streams.cpp boards.cpp recorder.cpp runs.cpp
  inlet.cpp simulation.cpp signatures.cpp ${CMAKE_CURRENT_BINARY_DIR}/stub_signatures.cpp)
fpgacm_set_flags(fpgacm_python)
target_include_directories(fpgacm_python PRIVATE ${PROJECT_SOURCE_DIR}/src)
target_link_libraries(fpgacm_python PRIVATE
  fpgacm::host fpgacm::recording fpgacm::trace fpgacm::dpi fpgacm::check pybind11::headers)
target_compile_definitions(fpgacm_python PRIVATE FPGACM_MODULE_VERSION="${PROJECT_VERSION}")
# pybind11 is slow to optimise further, and with less each chunk costs too much.
target_compile_options(fpgacm_python PRIVATE $<$<NOT:$<CONFIG:None>>:-O1>)
set_target_properties(fpgacm_python PROPERTIES
  OUTPUT_NAME fpgacm
  LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/python
  PYTHON_MINOR ${Python3_VERSION_MINOR})
configure_file(fpgacm_cocotb.py ${PROJECT_BINARY_DIR}/python/fpgacm_cocotb.py COPYONLY)

# fpgacm_install_python(FOLDER INSTALL_OPTION...)
function(fpgacm_install_python folder)
  set(here ${CMAKE_CURRENT_FUNCTION_LIST_DIR})
  install(TARGETS fpgacm_python LIBRARY DESTINATION ${folder} ${ARGN})
  install(FILES ${here}/fpgacm_cocotb.py DESTINATION ${folder} ${ARGN})
  install(FILES ${here}/fpgacm.pyi DESTINATION ${folder}/fpgacm-stubs RENAME __init__.pyi ${ARGN})
endfunction()

if(SKBUILD)
  fpgacm_install_python(.)  # Into a wheel.
  return()
endif()

if(Python3_SITEARCH MATCHES "/dist-packages$")
  # Debian's Python looks here under /usr/local, and not where its posix_prefix scheme says.
  set(folder lib/python3.${Python3_VERSION_MINOR}/dist-packages)
else()
  execute_process(COMMAND ${Python3_EXECUTABLE} -c
    "import sysconfig; print(sysconfig.get_path('platlib', 'posix_prefix', {'platbase': '.'}))"
    OUTPUT_VARIABLE folder OUTPUT_STRIP_TRAILING_WHITESPACE COMMAND_ERROR_IS_FATAL ANY)
endif()
set(FPGACM_PYTHON_DIR ${folder} CACHE STRING "Where the Python module is installed, under the prefix")
