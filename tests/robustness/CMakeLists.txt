fpgacm_tests(robustness LINKS fpgacm::host)
