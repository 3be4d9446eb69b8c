fpgacm_host_library(bare LINKS fpgacm::host)
