fpgacm_tests(host_api LINKS fpgacm::host fpgacm::replay)
