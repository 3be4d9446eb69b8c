fpgacm_tests(check LINKS fpgacm::check)
