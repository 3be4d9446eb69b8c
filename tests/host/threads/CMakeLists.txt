fpgacm_tests(threads LABEL interop LINKS fpgacm::host)
target_compile_definitions(threads_tests PRIVATE
  FPGACM_HAS_SANITIZER=$<OR:$<BOOL:${FPGACM_SANITIZE}>,$<BOOL:${FPGACM_SANITIZE_THREADS}>>)
