fpgacm_tests(verbs LINKS fpgacm::host fpgacm::doctor)
