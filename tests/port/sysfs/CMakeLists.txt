find_package(nlohmann_json REQUIRED)

fpgacm_tests(sysfs LABEL interop LINKS fpgacm::host nlohmann_json::nlohmann_json)
target_compile_definitions(sysfs_tests PRIVATE FPGACM_PROGRAM="$<TARGET_FILE:fpgacm>")
add_dependencies(sysfs_tests fpgacm)
