fpgacm_host_library(soft_device
  SOURCES datagram_service.cpp device.cpp register_memory.cpp served_qp.cpp
  LINKS fpgacm::data fpgacm::ref fpgacm::text)
