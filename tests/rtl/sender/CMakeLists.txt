fpgacm_tests(rtl_sender LABEL interop LINKS fpgacm::circuit fpgacm::mad)
set(mutants ${CMAKE_CURRENT_BINARY_DIR}/mutants)
target_compile_definitions(rtl_sender_tests PRIVATE CIRCUITS="${PROJECT_BINARY_DIR}/circuits"
  MUTANTS="${mutants}")
target_compile_options(rtl_sender_tests PRIVATE -O1)  # These run for millions of cycles.

if(NOT FPGACM_VERILATOR)
  return()
endif()

set(options "-GFLAGS=1'b1" "-GFREE_ON_RC=1'b1" "-GPROBES=1'b1" "-GPACED=1'b1" "-GSOURCE_CUTS=1'b1")
fpgacm_mutants(sender_512 fpgacm_sender -GWIDTH=512 -GCHUNKS=16 ${options})
fpgacm_circuit(sender_uc_only fpgacm_sender -GWIDTH=16 -GCHUNKS=0 -GCHUNK_BYTES=4096 ${options})
add_dependencies(rtl_sender_tests circuit_sender_512 circuit_sender_uc_only)
