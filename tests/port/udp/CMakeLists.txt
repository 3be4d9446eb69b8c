find_package(nlohmann_json REQUIRED)

fpgacm_tests(udp LABEL interop LINKS fpgacm::host nlohmann_json::nlohmann_json)
target_compile_definitions(udp_tests PRIVATE FPGACM_PROGRAM="$<TARGET_FILE:fpgacm>")
add_dependencies(udp_tests fpgacm)
