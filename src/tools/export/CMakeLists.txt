fpgacm_host_library(export LINKS fpgacm::ref fpgacm::sa fpgacm::trace fpgacm::text)
fpgacm_optimise_less(fpgacm_export)
