fpgacm_host_library(host
  SOURCES
    core.cpp embedded.cpp engine_driver.cpp failures.cpp host.cpp open.cpp peer.cpp
    equip.cpp private_data.cpp queue_pair.cpp resolver.cpp sessions.cpp
  LINKS fpgacm::data fpgacm::cm fpgacm::sa fpgacm::transport fpgacm::fabric fpgacm::soft_device fpgacm::text)
