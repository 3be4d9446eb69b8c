find_package(GTest REQUIRED)
find_package(PkgConfig REQUIRED)

function(fpgacm_set_test_flags target)
  fpgacm_set_flags(${target})
  target_include_directories(${target} PRIVATE ${PROJECT_SOURCE_DIR}/src ${PROJECT_SOURCE_DIR}/tests)
  # Optimising a test takes far longer than running it. The code under test keeps its own flags.
  target_compile_options(${target} PRIVATE -O0)
endfunction()

# fpgacm_tests(NAME [LABEL label] LINKS ...) builds the folder's *.cpp as NAME_tests.
# The label is "unit" (no peer, no clock, all done in seconds) unless it says "interop".
# The target unit_tests builds all those with the label "unit".
add_custom_target(unit_tests)
function(fpgacm_tests name)
  cmake_parse_arguments(ARG "" "LABEL" "LINKS" ${ARGN})
  file(GLOB sources CONFIGURE_DEPENDS *.cpp)
  add_executable(${name}_tests ${sources})
  fpgacm_set_test_flags(${name}_tests)
  target_link_libraries(${name}_tests PRIVATE ${ARG_LINKS} fpgacm::test_support GTest::gmock_main)
  if(FPGACM_PRECOMPILE)
    target_precompile_headers(${name}_tests REUSE_FROM precompiled_headers)
    # A test with flags of its own reads the plain headers instead.
    target_compile_options(${name}_tests PRIVATE -Wno-error=invalid-pch)
  endif()
  if(NOT ARG_LABEL OR ARG_LABEL STREQUAL "unit")
    set(ARG_LABEL unit)
    add_dependencies(unit_tests ${name}_tests)
  endif()
  add_test(NAME ${name} COMMAND ${name}_tests)
  set_tests_properties(${name} PROPERTIES LABELS ${ARG_LABEL} TIMEOUT 1200)
endfunction()

# fpgacm_tests_with_drivers(NAME EXCEPT filter MELLANOX_ONLY filter): runs a suite that links
# fake_verbs again, with each driver's stand-in as its hosts' adapter. The filters are GoogleTest's.
function(fpgacm_tests_with_drivers name)
  cmake_parse_arguments(ARG "" "EXCEPT;MELLANOX_ONLY" "" ${ARGN})
  foreach(driver mlx4 mlx5 bnxt_re irdma)
    set(left_out "${ARG_EXCEPT}")
    if(NOT driver MATCHES mlx)
      string(APPEND left_out ":${ARG_MELLANOX_ONLY}")
    endif()
    add_test(NAME ${name}.${driver} COMMAND ${name}_tests --gtest_filter=-${left_out})
    set_tests_properties(${name}.${driver} PROPERTIES
      LABELS unit TIMEOUT 1200 ENVIRONMENT FPGACM_DRIVER=${driver})
  endforeach()
endfunction()

# fpgacm_needs_board(TARGET tap|unix[_frames]): it runs scripts/board, which has nothing left to build.
find_program(FPGACM_VERILATOR verilator)
function(fpgacm_needs_board target cable)
  target_compile_definitions(${target} PRIVATE FPGACM_BUILD_DIR="${PROJECT_BINARY_DIR}")
  if(FPGACM_VERILATOR)
    add_dependencies(${target} board circuit_board_${cable})
  endif()
endfunction()

if(FPGACM_PRECOMPILE)
  # An executable, so that it is compiled with the same flags as the tests.
  file(CONFIGURE OUTPUT precompiled_headers.cpp CONTENT "")
  add_executable(precompiled_headers ${CMAKE_CURRENT_BINARY_DIR}/precompiled_headers.cpp)
  fpgacm_set_test_flags(precompiled_headers)
  target_link_libraries(precompiled_headers PRIVATE fpgacm::test_support GTest::gmock_main)
  target_precompile_headers(precompiled_headers PRIVATE
    <gmock/gmock.h> <fmt/format.h> <chrono> <deque> <filesystem> <fstream> <span> <thread>)
endif()

file(GLOB folders CONFIGURE_DEPENDS */CMakeLists.txt */*/CMakeLists.txt */*/*/CMakeLists.txt)
list(FILTER folders EXCLUDE REGEX "/tests/install/[^/]+/[^/]+$")  # These are projects of their own.
foreach(folder IN LISTS folders)
  cmake_path(GET folder PARENT_PATH folder)
  add_subdirectory(${folder})
endforeach()
