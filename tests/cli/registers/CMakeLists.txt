find_package(nlohmann_json REQUIRED)

fpgacm_tests(cli_registers LABEL interop LINKS fpgacm::host nlohmann_json::nlohmann_json)
target_compile_definitions(cli_registers_tests PRIVATE FPGACM_PROGRAM="$<TARGET_FILE:fpgacm>")
add_dependencies(cli_registers_tests fpgacm)
