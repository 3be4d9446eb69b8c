set(links fpgacm::data fpgacm::cm fpgacm::sa fpgacm::port fpgacm::fabric fpgacm::soft_device fpgacm::text
  PkgConfig::fpgacm_rdma)

# Every chunk goes through stream/, so it is compiled apart from the control code, and fully optimised.
file(GLOB_RECURSE stream_sources CONFIGURE_DEPENDS stream/*.cpp)
add_library(fpgacm_host_stream OBJECT ${stream_sources})
fpgacm_set_flags(fpgacm_host_stream)
fpgacm_share_headers(fpgacm_host_stream)
target_include_directories(fpgacm_host_stream PRIVATE include ${PROJECT_SOURCE_DIR}/src)
target_link_libraries(fpgacm_host_stream PRIVATE ${links})

file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp ../sim/embedded/*.cpp)
list(REMOVE_ITEM sources ${stream_sources})
fpgacm_host_library(host SOURCES ${sources} $<TARGET_OBJECTS:fpgacm_host_stream> LINKS ${links})
fpgacm_optimise_less(fpgacm_host)
