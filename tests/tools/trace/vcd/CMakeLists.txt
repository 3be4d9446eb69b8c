fpgacm_tests(vcd LABEL interop LINKS fpgacm::trace)
