fpgacm_tests(apps LINKS fpgacm::host)
