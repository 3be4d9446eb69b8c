file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
fpgacm_host_library(data SOURCES ${sources}
  LINKS fpgacm::ref fpgacm::port fpgacm::text PkgConfig::fpgacm_rdma)
