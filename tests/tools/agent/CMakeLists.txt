find_package(nlohmann_json REQUIRED)

fpgacm_tests(agent LINKS fpgacm::trace fpgacm::ref nlohmann_json::nlohmann_json -pthread)
target_compile_definitions(agent_tests PRIVATE FPGACM_PROGRAM="$<TARGET_FILE:fpgacm>")
add_dependencies(agent_tests fpgacm)
