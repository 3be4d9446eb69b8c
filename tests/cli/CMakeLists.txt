# "interop", because tshark reads what the demo records.
fpgacm_tests(cli LABEL interop LINKS fpgacm::text)
target_sources(cli_tests PRIVATE ${PROJECT_SOURCE_DIR}/src/cli/line_queue.cpp)
target_compile_definitions(cli_tests PRIVATE FPGACM_PROGRAM="$<TARGET_FILE:fpgacm>")
add_dependencies(cli_tests fpgacm)
