fpgacm_host_library(replay LINKS fpgacm::trace fpgacm::host fpgacm::cm fpgacm::sa fpgacm::ref)
