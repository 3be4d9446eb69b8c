find_package(nlohmann_json REQUIRED)

file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp ../explain/*.cpp)
fpgacm_host_library(trace
  SOURCES ${sources}
  LINKS fpgacm::sa fpgacm::text LibArchive::LibArchive ZLIB::ZLIB)
target_link_libraries(fpgacm_trace PRIVATE $<BUILD_INTERFACE:nlohmann_json::nlohmann_json>)
