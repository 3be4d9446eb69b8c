fpgacm_tests(trace LINKS fpgacm::trace)
