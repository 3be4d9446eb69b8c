fpgacm_host_library(text LINKS fpgacm::mad fmt::fmt)
