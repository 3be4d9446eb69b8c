add_library(rtl_bench STATIC bench.cpp host.cpp link.cpp network.cpp source.cpp)
fpgacm_set_test_flags(rtl_bench)
target_compile_options(rtl_bench PRIVATE -O1)  # It runs for millions of cycles.
target_compile_definitions(rtl_bench PUBLIC CIRCUITS="${PROJECT_BINARY_DIR}/circuits")
target_link_libraries(rtl_bench PUBLIC fpgacm::circuit)

add_executable(rtl_rates rates.cpp)
fpgacm_set_test_flags(rtl_rates)
target_link_libraries(rtl_rates PRIVATE rtl_bench)

if(FPGACM_VERILATOR)
  # Only scripts/rtl builds this one.
  fpgacm_circuit(bench_rates fpgacm_endpoint -GWIDTH=512 -GCHUNKS=16 "-GRX_TUSER=1'b1")
endif()
