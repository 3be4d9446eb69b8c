add_library(fpgacm_rig STATIC native.cpp remote.cpp rig.cpp switch.cpp)
add_library(fpgacm::rig ALIAS fpgacm_rig)
fpgacm_set_test_flags(fpgacm_rig)
target_link_libraries(fpgacm_rig PUBLIC fpgacm::test_support)
target_compile_definitions(fpgacm_rig
  PUBLIC FPGACM_RIG_PROGRAM="${CMAKE_CURRENT_BINARY_DIR}/rig" FPGACM_PROGRAM="$<TARGET_FILE:fpgacm>"
  PRIVATE FPGACM_RIG_SOURCES="${CMAKE_CURRENT_SOURCE_DIR}"
          FPGACM_GUEST_DIR="${PROJECT_BINARY_DIR}/guest")

add_executable(rig main.cpp)
fpgacm_set_test_flags(rig)
target_link_libraries(rig PRIVATE fpgacm::rig)
set_target_properties(rig PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
