fpgacm_tests(stream LINKS fpgacm::host)
