fpgacm_tests(one_judge LINKS fpgacm::check fpgacm::replay fpgacm::dpi)
