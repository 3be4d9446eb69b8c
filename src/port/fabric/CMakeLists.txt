fpgacm_host_library(fabric
  SOURCES fabric.cpp port.cpp sa_records.cpp sa_services.cpp subnet_admin.cpp
  LINKS fpgacm::port fpgacm::sa fpgacm::text)
