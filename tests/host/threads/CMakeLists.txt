fpgacm_tests(threads LABEL interop LINKS fpgacm::host)
