fpgacm_tests(udp LABEL interop LINKS fpgacm::transport)
