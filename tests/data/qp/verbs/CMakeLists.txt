fpgacm_tests(verbs LINKS fake_verbs fpgacm::host fpgacm::doctor)
