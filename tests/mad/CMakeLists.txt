fpgacm_tests(mad LINKS fpgacm::mad)
