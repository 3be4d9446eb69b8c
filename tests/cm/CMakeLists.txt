fpgacm_tests(cm LINKS fpgacm::cm)
