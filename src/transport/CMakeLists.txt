pkg_check_modules(UMAD REQUIRED IMPORTED_TARGET libibumad)

fpgacm_host_library(transport
  SOURCES capture_writer.cpp faults.cpp ibsim.cpp real_time.cpp record.cpp table.cpp umad.cpp
          umad_address.cpp umad_port.cpp
  LINKS fpgacm::sa fpgacm::text PkgConfig::UMAD)

add_subdirectory(fabric)
