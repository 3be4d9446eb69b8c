# Each C or C++ block of the README and the manual is compiled as a file of its own.
file(GLOB pages CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/README.md ${PROJECT_SOURCE_DIR}/docs/*.md)
set_directory_properties(PROPERTIES CMAKE_CONFIGURE_DEPENDS "${pages}")

set(sources "")
foreach(page IN LISTS pages)
  cmake_path(GET page STEM name)
  file(READ ${page} rest)
  while(rest MATCHES "\n```(cpp|c)\n([^`]*)```(.*)")
    list(LENGTH sources number)
    set(code "${CMAKE_MATCH_2}")
    set(rest "${CMAKE_MATCH_3}")
    set(source ${CMAKE_CURRENT_BINARY_DIR}/${name}-${number}.${CMAKE_MATCH_1})
    file(CONFIGURE OUTPUT ${source} CONTENT "@code@" @ONLY)
    list(APPEND sources ${source})
  endwhile()
endforeach()

# The README's block is the one with a main, and linking checks what all of them call.
add_executable(code_in_docs ${sources})
fpgacm_set_test_flags(code_in_docs)
target_link_libraries(code_in_docs PRIVATE fpgacm::replay fpgacm::recording fpgacm::device fpgacm::c GTest::gmock)
set_target_properties(code_in_docs PROPERTIES UNITY_BUILD OFF)

fpgacm_tests(docs LABEL interop)
target_compile_definitions(docs_tests PRIVATE FPGACM_PROGRAM="$<TARGET_FILE:fpgacm>")
add_dependencies(docs_tests fpgacm)
