fpgacm_tests(host_c LABEL interop LINKS fpgacm::c fpgacm::device)
target_compile_definitions(host_c_tests PRIVATE LIBRARY="$<TARGET_FILE:fpgacm_c>"
  FPGACM_PROGRAM="$<TARGET_FILE:fpgacm>")
add_dependencies(host_c_tests fpgacm)
