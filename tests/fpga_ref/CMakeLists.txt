fpgacm_tests(fpga_ref LINKS fpgacm::ref)
