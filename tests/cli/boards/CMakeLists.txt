find_package(nlohmann_json REQUIRED)

fpgacm_tests(boards LABEL interop LINKS fpgacm::host nlohmann_json::nlohmann_json)
target_compile_definitions(boards_tests PRIVATE FPGACM_PROGRAM="$<TARGET_FILE:fpgacm>")
add_dependencies(boards_tests fpgacm)
