fpgacm_tests(sa LINKS fpgacm::fabric)
