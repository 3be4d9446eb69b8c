fpgacm_tests(infiniband LINKS fpgacm::host)
