find_package(nlohmann_json REQUIRED)

fpgacm_tests(native LABEL interop LINKS fpgacm::rig fpgacm::host nlohmann_json::nlohmann_json)
target_compile_definitions(native_tests PRIVATE FPGACM_PROGRAM="$<TARGET_FILE:fpgacm>")
add_dependencies(native_tests fpgacm rig)
fpgacm_needs_board(native_tests unix)
# Among the longest, so it starts early. Its first run also builds the adapter.
set_tests_properties(native PROPERTIES COST 900 TIMEOUT 1200)
