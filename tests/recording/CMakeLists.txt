fpgacm_tests(recording LINKS fpgacm::recording)
target_compile_definitions(recording_tests PRIVATE FPGACM_SAMPLES="${PROJECT_SOURCE_DIR}/tests/samples")
