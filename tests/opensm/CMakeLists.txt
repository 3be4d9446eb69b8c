find_package(nlohmann_json REQUIRED)

fpgacm_tests(opensm LABEL interop LINKS nlohmann_json::nlohmann_json)
target_compile_definitions(opensm_tests PRIVATE FPGACM_PROGRAM="$<TARGET_FILE:fpgacm>")
add_dependencies(opensm_tests fpgacm)
