fpgacm_host_library(host
  SOURCES
    core.cpp embedded.cpp engine_driver.cpp failures.cpp host.cpp open.cpp peer.cpp
    private_data.cpp resolver.cpp sessions.cpp
  LINKS fpgacm::cm fpgacm::sa fpgacm::transport fpgacm::fabric fpgacm::soft_device fpgacm::text)
