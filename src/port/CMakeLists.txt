file(GLOB sources CONFIGURE_DEPENDS *.cpp link/*.cpp record/*.cpp udp/*.cpp umad/*.cpp ../os/*.cpp)
fpgacm_host_library(port
  SOURCES ${sources}
  LINKS fpgacm::ref fpgacm::sa fpgacm::text PkgConfig::fpgacm_rdma -pthread)

add_subdirectory(fabric)
