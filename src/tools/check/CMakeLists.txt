file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
fpgacm_host_library(check SOURCES ${sources} LINKS fpgacm::host fpgacm::trace)
fpgacm_optimise_less(fpgacm_check)
