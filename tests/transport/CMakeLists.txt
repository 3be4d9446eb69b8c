fpgacm_tests(transport LINKS fpgacm::transport)
