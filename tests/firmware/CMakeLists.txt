set(built ${PROJECT_BINARY_DIR}/firmware)
fpgacm_tests(firmware LABEL interop LINKS fpgacm::host)
target_compile_definitions(firmware_tests PRIVATE FIRMWARE_FOLDER="${built}"
  FPGACM_PROGRAM="$<TARGET_FILE:fpgacm>")
add_dependencies(firmware_tests fpgacm)
