# The host's C API: the static libraries, behind the functions that exports.map lists.
file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_library(fpgacm_c SHARED ${sources})
add_library(fpgacm::c ALIAS fpgacm_c)
fpgacm_set_flags(fpgacm_c)
target_include_directories(fpgacm_c
  PUBLIC $<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/include> PRIVATE ${PROJECT_SOURCE_DIR}/src)
target_link_libraries(fpgacm_c PRIVATE fpgacm::host fpgacm::recording)

set(exports ${CMAKE_CURRENT_SOURCE_DIR}/exports.map)
target_link_options(fpgacm_c PRIVATE LINKER:--version-script=${exports})
set_target_properties(fpgacm_c PROPERTIES
  LINK_DEPENDS ${exports}
  INTERFACE_COMPILE_FEATURES ""  # Its users need no C++20.
  SOVERSION 1
  VERSION 1.${PROJECT_VERSION_MINOR}.${PROJECT_VERSION_PATCH})
