fpgacm_tests(device LINKS fpgacm::soft_device fpgacm::fabric)
