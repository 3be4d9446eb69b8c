pkg_check_modules(UMAD REQUIRED IMPORTED_TARGET libibumad)
# Older releases of libdeflate have no pkg-config file.
find_library(FPGACM_DEFLATE_LIBRARY deflate REQUIRED)

fpgacm_host_library(transport
  SOURCES capture_writer.cpp faults.cpp ibsim.cpp real_time.cpp record.cpp table.cpp umad.cpp
          umad_address.cpp umad_port.cpp
          transport.cpp udp.cpp udp_icrc.cpp udp_route.cpp udp_socket.cpp
  LINKS fpgacm::sa fpgacm::text PkgConfig::UMAD ${FPGACM_DEFLATE_LIBRARY})

add_subdirectory(fabric)
