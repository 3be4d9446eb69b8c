fpgacm_tests(rtl LABEL interop LINKS fpgacm::circuit fpgacm::host fpgacm::ref fpgacm::trace)
set(mutants ${CMAKE_CURRENT_BINARY_DIR}/mutants)
target_compile_definitions(rtl_tests PRIVATE CIRCUITS="${PROJECT_BINARY_DIR}/circuits" MUTANTS="${mutants}"
  FPGACM_PROGRAM="$<TARGET_FILE:fpgacm>")
target_compile_options(rtl_tests PRIVATE -O1)  # These run for millions of cycles.
add_dependencies(rtl_tests fpgacm)
fpgacm_needs_board(rtl_tests tap)
fpgacm_needs_board(rtl_tests tap_frames)
set_tests_properties(rtl PROPERTIES COST 500)

if(NOT FPGACM_VERILATOR)
  return()
endif()

# fpgacm_mutants(NAME TOP FILE_OR_OPTION...): as fpgacm_circuit, with the faults of the calling
# folder's faults.txt, which add_faults.py describes.
function(fpgacm_mutants name top)
  set(script ${CMAKE_CURRENT_FUNCTION_LIST_DIR}/add_faults.py)
  set(out ${CMAKE_CURRENT_BINARY_DIR}/mutants)
  file(GLOB_RECURSE rtl CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/fpga_ref/rtl/*)
  file(GLOB benches CONFIGURE_DEPENDS *.sv)
  add_custom_command(OUTPUT ${out}/count
    COMMAND python3 ${script} ${PROJECT_SOURCE_DIR}/fpga_ref/rtl ${CMAKE_CURRENT_SOURCE_DIR}/faults.txt ${out}
    DEPENDS ${script} faults.txt ${rtl})
  fpgacm_circuit(${name} ${top} ${ARGN} -Wno-lint -Wno-style LIST ${out}/fpgacm_rtl.f DEPENDS ${out}/count ${benches})
endfunction()

fpgacm_circuit(icrc icrc_bench ${CMAKE_CURRENT_SOURCE_DIR}/icrc_bench.sv DEPENDS icrc_bench.sv)
fpgacm_circuit(tagger tagger_bench ${CMAKE_CURRENT_SOURCE_DIR}/tagger_bench.sv DEPENDS tagger_bench.sv)
fpgacm_circuit(credit fpgacm_credit -GSIZE_BITS=30)
fpgacm_circuit(cm_8 fpgacm_cm -GWIDTH=8)
fpgacm_circuit(cm_512 fpgacm_cm -GWIDTH=512 -GSLOTS=5)
fpgacm_mutants(cm_mutants fpgacm_cm -GWIDTH=32 -GSLOTS=2)
# The scripted host's time runs fast, and its ACKs take hundreds of units.
foreach(width 8 64 512)
  fpgacm_circuit(endpoint_${width} fpgacm_endpoint -GWIDTH=${width} -GFIRST_WAIT=14 "-GENDS_ON_UC=1'b1")
endforeach()
fpgacm_circuit(endpoint_32_infiniband fpgacm_endpoint -GWIDTH=32 -GFIRST_WAIT=14
  "-GINFINIBAND=1'b1" "-GENDS_ON_UC=1'b1")
add_dependencies(rtl_tests circuit_icrc circuit_tagger circuit_credit circuit_cm_8 circuit_cm_512 circuit_cm_mutants
  circuit_endpoint_8 circuit_endpoint_64 circuit_endpoint_512 circuit_endpoint_32_infiniband)
