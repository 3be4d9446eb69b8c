fpgacm_tests(rtl_registers LABEL interop LINKS fpgacm::circuit fpgacm::host fpgacm::port fpgacm::ref fpgacm::trace)
target_sources(rtl_registers_tests PRIVATE ../host.cpp)
set(mutants ${CMAKE_CURRENT_BINARY_DIR}/mutants)
target_compile_definitions(rtl_registers_tests PRIVATE CIRCUITS="${PROJECT_BINARY_DIR}/circuits"
  MUTANTS="${mutants}" FPGACM_PROGRAM="$<TARGET_FILE:fpgacm>")
add_dependencies(rtl_registers_tests fpgacm)

if(NOT FPGACM_VERILATOR)
  return()
endif()

# One circuit serves all, since no fault is on unless MUTANT names it. rig.hpp has these numbers too.
fpgacm_mutants(registers fpgacm_endpoint -GREGISTER_BYTES=40000 "-GKEY=64'h0123456789abcdef" -GBUS_TIMEOUT=500
  "-GNAME=\"adc 1\"" "-GVERSION=32'h10203" "-GDCQCN=1'b1")
add_dependencies(rtl_registers_tests circuit_registers)
