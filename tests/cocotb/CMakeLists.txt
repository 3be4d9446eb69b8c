if(NOT TARGET fpgacm_python)
  return()
endif()
fpgacm_tests(cocotb LABEL interop)
target_compile_definitions(cocotb_tests PRIVATE
  FPGACM_PROGRAM="$<TARGET_FILE:fpgacm>" FPGACM_BUILD_DIR="${PROJECT_BINARY_DIR}")
add_dependencies(cocotb_tests fpgacm fpgacm_python)
