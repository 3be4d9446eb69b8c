find_package(nlohmann_json REQUIRED)

fpgacm_tests(acquisition LABEL interop LINKS fpgacm::host nlohmann_json::nlohmann_json)
target_sources(acquisition_tests PRIVATE ${PROJECT_SOURCE_DIR}/src/cli/shell.cpp ${PROJECT_SOURCE_DIR}/src/cli/signals.cpp)
target_compile_definitions(acquisition_tests PRIVATE FPGACM_PROGRAM="$<TARGET_FILE:fpgacm>"
  FPGACM_BUILD_DIR="${PROJECT_BINARY_DIR}")
add_dependencies(acquisition_tests fpgacm)
