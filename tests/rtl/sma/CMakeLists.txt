fpgacm_tests(sma LABEL interop LINKS fpgacm::circuit fpgacm::ref)
set(mutants ${CMAKE_CURRENT_BINARY_DIR}/mutants)
target_compile_definitions(sma_tests PRIVATE CIRCUITS="${PROJECT_BINARY_DIR}/circuits" MUTANTS="${mutants}"
  FPGACM_PROGRAM="$<TARGET_FILE:fpgacm>")
target_compile_options(sma_tests PRIVATE -O1)  # These run for millions of cycles.
add_dependencies(sma_tests fpgacm)
fpgacm_needs_board(sma_tests unix_frames)

if(NOT FPGACM_VERILATOR)
  return()
endif()

# agent.cpp has the same two configurations.
fpgacm_circuit(sma fpgacm_sma)
fpgacm_mutants(sma_mutants fpgacm_sma -GLINK_LANES=12 -GLINK_SPEED=64
  "-GDESCRIPTION=\"A description that fills each one of the sixty-four bytes it has\""
  "-GVENDOR_ID=24'habcdef" "-GDEVICE_ID=16'h1234" "-GREVISION=32'h56789abc")
add_dependencies(sma_tests circuit_sma circuit_sma_mutants circuit_endpoint_32_infiniband)
