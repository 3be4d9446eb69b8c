fpgacm_tests(frames LINKS fpgacm::host)
