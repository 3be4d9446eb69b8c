fpgacm_tests(port LINKS fpgacm::port)
