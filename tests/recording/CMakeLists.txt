fpgacm_tests(recording LINKS fake_verbs fpgacm::recording)
target_compile_definitions(recording_tests PRIVATE FPGACM_SAMPLES="${PROJECT_SOURCE_DIR}/tests/samples")
# Only Mellanox's adapters have UC.
fpgacm_tests_with_drivers(recording
  EXCEPT "DiskWatch.*:OutputFile.*:Replacing.*:Stored*" MELLANOX_ONLY "Recording.EachGapIsInTheIndex*")
