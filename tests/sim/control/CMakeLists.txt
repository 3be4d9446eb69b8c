fpgacm_tests(device_control LINKS fpgacm::host)
