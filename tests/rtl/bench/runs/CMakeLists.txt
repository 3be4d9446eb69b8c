fpgacm_tests(rtl_bench LABEL interop LINKS rtl_bench)
if(FPGACM_VERILATOR)
  set(both "-GNEVER_WAITS=1'b1" "-GRX_TUSER=1'b1" -GFLUSH_TIME=4)
  fpgacm_circuit(bench_10g fpgacm_endpoint ${both} "-GFRAMES=1'b1" "-GSOURCE_CLOCK=1'b1" -GVLAN=5
    -GRATE_MBPS=8000 "-GDCQCN=1'b1" -GREGISTER_BYTES=4096)
  fpgacm_circuit(bench_100g fpgacm_endpoint ${both} -GWIDTH=512 -GCHUNKS=16)
  add_dependencies(rtl_bench_tests circuit_bench_10g circuit_bench_100g)
endif()
