# "interop", because one test runs the program in a network namespace.
fpgacm_tests(replay LABEL interop LINKS fpgacm::replay)
target_compile_definitions(replay_tests PRIVATE FPGACM_PROGRAM="$<TARGET_FILE:fpgacm>")
add_dependencies(replay_tests fpgacm)
