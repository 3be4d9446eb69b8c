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
add_subdirectory(check)

# Python cannot load a module that needs a sanitizer's runtime.
if(FPGACM_BUILD_PYTHON AND NOT FPGACM_SANITIZE AND NOT FPGACM_SANITIZE_THREADS)
  add_subdirectory(bindings/python)
endif()

if(FPGACM_BUILD_PROGRAM)
  add_subdirectory(doctor)
  add_subdirectory(export)
  add_subdirectory(cli)
  add_subdirectory(board)
endif()
