fpgacm_tests(udp LABEL interop LINKS fpgacm::host)
target_compile_definitions(udp_tests PRIVATE FPGACM_PROGRAM="$<TARGET_FILE:fpgacm>")
add_dependencies(udp_tests fpgacm)
