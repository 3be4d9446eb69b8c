file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
fpgacm_host_library(check SOURCES ${sources} LINKS fpgacm::host fpgacm::trace)
