find_package(ZLIB REQUIRED)
find_package(nlohmann_json REQUIRED)

fpgacm_tests(export LABEL interop LINKS fpgacm::export ZLIB::ZLIB nlohmann_json::nlohmann_json)
target_compile_definitions(export_tests PRIVATE
  FPGACM_PROGRAM="$<TARGET_FILE:fpgacm>" FPGACM_C_COMPILER="${CMAKE_C_COMPILER}")
add_dependencies(export_tests fpgacm)
