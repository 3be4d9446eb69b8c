fpgacm_core_library(mad)
