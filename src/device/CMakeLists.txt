fpgacm_host_library(soft_device
  SOURCES device.cpp session.cpp
  LINKS fpgacm::data fpgacm::ref fpgacm::text)
