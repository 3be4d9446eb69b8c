fpgacm_tests(hdl LABEL interop LINKS fpgacm::dpi)
add_dependencies(hdl_tests fpgacm)

set(simulation "")
if(FPGACM_VERILATOR)
  set(simulation ${CMAKE_CURRENT_BINARY_DIR}/verilated/Vsimulation)
  set(sv ${PROJECT_SOURCE_DIR}/src/hdl/sv)
  file(GLOB benches CONFIGURE_DEPENDS *.sv)
  set(rtl ${PROJECT_SOURCE_DIR}/fpga_ref/rtl)
  file(GLOB_RECURSE modules CONFIGURE_DEPENDS ${sv}/* ${rtl}/*)
  set(link_flags -Wl,-rpath,$<TARGET_FILE_DIR:fpgacm_dpi_shared>)
  if(FPGACM_SANITIZE)
    string(APPEND link_flags " -fsanitize=address,undefined")
  endif()
  # Built the way that docs/hdl.md tells a user to, but unoptimised and as one source file.
  add_custom_command(OUTPUT ${simulation}
    COMMAND ${CMAKE_COMMAND} -E rm -f ${simulation}
    COMMAND ${FPGACM_VERILATOR} --binary -Wall -j 2 --Mdir verilated --top-module simulation
      --output-split 0 -F ${rtl}/fpgacm_rtl.f -F ${sv}/fpgacm_sim.f ${benches}
      $<TARGET_FILE:fpgacm_dpi_shared> -LDFLAGS ${link_flags}
      -MAKEFLAGS "-s VM_PARALLEL_BUILDS=0 OPT_FAST=-O0 OPT_GLOBAL=-O0 LINK=${CMAKE_CXX_COMPILER}"
    DEPENDS ${benches} ${modules} fpgacm_dpi_shared
    VERBATIM)
  add_custom_target(hdl_simulation DEPENDS ${simulation})
  add_dependencies(hdl_tests hdl_simulation)
endif()
target_compile_definitions(hdl_tests PRIVATE
  FPGACM_PROGRAM="$<TARGET_FILE:fpgacm>" FPGACM_SIMULATION="${simulation}")
