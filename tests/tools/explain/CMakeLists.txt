fpgacm_tests(explain LINKS fpgacm::trace)
target_compile_definitions(explain_tests PRIVATE FPGACM_PROGRAM="$<TARGET_FILE:fpgacm>")
add_dependencies(explain_tests fpgacm)
