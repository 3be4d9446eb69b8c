fpgacm_host_library(bare LINKS fpgacm::host)
fpgacm_optimise_less(fpgacm_bare)
