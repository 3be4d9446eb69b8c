find_package(nlohmann_json REQUIRED)

fpgacm_tests(sharing LABEL interop LINKS fpgacm::host nlohmann_json::nlohmann_json)
target_compile_definitions(sharing_tests PRIVATE FPGACM_PROGRAM="$<TARGET_FILE:fpgacm>")
add_dependencies(sharing_tests fpgacm)
