fpgacm_host_library(recording LINKS fpgacm::text)
