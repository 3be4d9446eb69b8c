fpgacm_tests(link_causes LINKS fpgacm::trace)
target_compile_definitions(link_causes_tests PRIVATE FPGACM_PROGRAM="$<TARGET_FILE:fpgacm>")
add_dependencies(link_causes_tests fpgacm)
