find_package(GTest REQUIRED)

add_executable(example_replay board_test.cpp)
fpgacm_set_flags(example_replay)
target_compile_options(example_replay PRIVATE -Wmissing-field-initializers)
target_link_libraries(example_replay PRIVATE fpgacm::replay GTest::gmock_main)
add_test(NAME example_replay COMMAND example_replay
  WORKING_DIRECTORY ${PROJECT_SOURCE_DIR}/tests/samples/linux)
