fpgacm_tests(host LINKS fpgacm::host)
