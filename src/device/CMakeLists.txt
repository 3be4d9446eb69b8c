fpgacm_host_library(soft_device
  SOURCES device.cpp
  LINKS fpgacm::ref fpgacm::text)
