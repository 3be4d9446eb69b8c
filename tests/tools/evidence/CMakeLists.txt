fpgacm_tests(evidence LINKS fpgacm::trace fpgacm::dpi)
target_compile_definitions(evidence_tests PRIVATE FPGACM_PROGRAM="$<TARGET_FILE:fpgacm>")
add_dependencies(evidence_tests fpgacm)
