fpgacm_tests(install LABEL interop)
target_compile_definitions(install_tests PRIVATE BUILD_FOLDER="${PROJECT_BINARY_DIR}" CMAKE="${CMAKE_COMMAND}")
add_dependencies(install_tests fpgacm fpgacm_device fpgacm_replay fpgacm_dpi_shared)
