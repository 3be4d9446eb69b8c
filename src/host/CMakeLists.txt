file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp ../sim/embedded/*.cpp)
fpgacm_host_library(host SOURCES ${sources}
  LINKS fpgacm::data fpgacm::cm fpgacm::sa fpgacm::port fpgacm::fabric fpgacm::soft_device fpgacm::text
        PkgConfig::fpgacm_rdma)
