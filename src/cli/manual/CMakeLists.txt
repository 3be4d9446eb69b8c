# Man pages and shell completion, written into manual/ from the commands' own declarations.
file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_executable(fpgacm_write_manual ${sources})
fpgacm_set_flags(fpgacm_write_manual)
target_link_libraries(fpgacm_write_manual PRIVATE fpgacm_commands)
target_compile_definitions(fpgacm_write_manual PRIVATE FPGACM_VERSION="${PROJECT_VERSION}")
# It runs once, for milliseconds.
target_compile_options(fpgacm_write_manual PRIVATE -O0)

set(folder ${PROJECT_BINARY_DIR}/manual)
file(GLOB templates CONFIGURE_DEPENDS templates/*)
add_custom_command(OUTPUT ${folder}/man/man1/fpgacm.1
  COMMAND ${CMAKE_COMMAND} -E rm -rf ${folder}
  COMMAND fpgacm_write_manual ${CMAKE_CURRENT_SOURCE_DIR}/templates ${folder}
  DEPENDS fpgacm_write_manual ${templates}
  COMMENT "Writing man pages and shell completion"
  VERBATIM)
add_custom_target(fpgacm_manual ALL DEPENDS ${folder}/man/man1/fpgacm.1)
