add_subdirectory(text)
add_subdirectory(transport)

# Queue pairs, and what runs on them.
file(GLOB_RECURSE sources CONFIGURE_DEPENDS qp/*.cpp apps/*.cpp stream/*.cpp)
fpgacm_host_library(data SOURCES ${sources}
  LINKS fpgacm::ref fpgacm::transport fpgacm::text fpgacm::deflate PkgConfig::fpgacm_rdma)

add_subdirectory(device)
add_subdirectory(host)
add_subdirectory(bindings/c)
add_subdirectory(trace)
add_subdirectory(replay)
add_subdirectory(hdl)

if(FPGACM_BUILD_PROGRAM)
  add_subdirectory(doctor)
  add_subdirectory(export)
  add_subdirectory(check)
  add_subdirectory(cli)
endif()
