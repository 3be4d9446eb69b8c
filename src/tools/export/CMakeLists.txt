fpgacm_host_library(export LINKS fpgacm::ref fpgacm::sa fpgacm::trace fpgacm::text)
