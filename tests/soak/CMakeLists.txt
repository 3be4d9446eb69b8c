if(NOT TARGET fpgacm_python)
  return()
endif()

add_custom_target(soak_tests DEPENDS fpgacm fpgacm_python)
add_test(NAME soak COMMAND ${Python3_EXECUTABLE} -B ${CMAKE_CURRENT_SOURCE_DIR}/soak.py)
set_tests_properties(soak PROPERTIES LABELS interop TIMEOUT 600 SKIP_RETURN_CODE 77 ENVIRONMENT
  "PYTHONPATH=${PROJECT_BINARY_DIR}/python;FPGACM=$<TARGET_FILE:fpgacm>")
