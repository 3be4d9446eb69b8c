fpgacm_host_library(replay LINKS fpgacm::trace fpgacm::host fpgacm::cm fpgacm::sa fpgacm::ref)
fpgacm_optimise_less(fpgacm_replay)
