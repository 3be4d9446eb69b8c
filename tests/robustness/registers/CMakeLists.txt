fpgacm_tests(register_simulation LINKS fpgacm::host)
