fpgacm_host_library(transport
  SOURCES capture_writer.cpp faults.cpp ibsim.cpp link.cpp link_cable.cpp real_time.cpp record.cpp
          table.cpp umad.cpp interfaces.cpp umad_address.cpp umad_port.cpp
          transport.cpp udp.cpp udp_icrc.cpp udp_route.cpp udp_socket.cpp
  LINKS fpgacm::ref fpgacm::sa fpgacm::text PkgConfig::fpgacm_rdma fpgacm::deflate)

add_subdirectory(fabric)
