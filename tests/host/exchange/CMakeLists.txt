fpgacm_tests(exchange LINKS fpgacm::host)
