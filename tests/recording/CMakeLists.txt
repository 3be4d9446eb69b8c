fpgacm_tests(recording LINKS fpgacm::recording)
