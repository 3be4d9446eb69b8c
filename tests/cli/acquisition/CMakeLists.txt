find_package(nlohmann_json REQUIRED)

fpgacm_tests(acquisition LABEL interop LINKS nlohmann_json::nlohmann_json)
target_compile_definitions(acquisition_tests PRIVATE FPGACM_PROGRAM="$<TARGET_FILE:fpgacm>"
  REPOSITORY="${PROJECT_SOURCE_DIR}" BUILD_FOLDER="${CMAKE_CURRENT_BINARY_DIR}")
add_dependencies(acquisition_tests fpgacm)
