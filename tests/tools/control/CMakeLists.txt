fpgacm_tests(judged_boards LINKS fpgacm::check)
