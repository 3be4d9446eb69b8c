fpgacm_tests(c_api LINKS fpgacm::host fpgacm::device)
