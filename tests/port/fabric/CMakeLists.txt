fpgacm_tests(fabric LINKS fpgacm::fabric)
