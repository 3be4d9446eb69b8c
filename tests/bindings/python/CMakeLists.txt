if(NOT TARGET fpgacm_python)
  return()
endif()

set(stubs ${PROJECT_SOURCE_DIR}/src/bindings/python)
add_test(NAME python COMMAND ${Python3_EXECUTABLE} -B -m unittest discover -v -s ${CMAKE_CURRENT_SOURCE_DIR})
# pybind11 gives its classes a metaclass and a constructor, which the stubs leave out.
add_test(NAME python_stubs COMMAND ${Python3_EXECUTABLE} -B -m mypy.stubtest fpgacm
  --allowlist ${CMAKE_CURRENT_SOURCE_DIR}/not_in_stubs.txt --ignore-unused-allowlist)
set_tests_properties(python python_stubs PROPERTIES LABELS interop TIMEOUT 300 ENVIRONMENT
  "PYTHONPATH=${PROJECT_BINARY_DIR}/python;MYPYPATH=${stubs};FPGACM=$<TARGET_FILE:fpgacm>")
