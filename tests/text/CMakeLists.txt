fpgacm_tests(text LINKS fpgacm::text)
