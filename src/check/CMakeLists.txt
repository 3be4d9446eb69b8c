fpgacm_host_library(check LINKS fpgacm::host fpgacm::trace)
