find_package(nlohmann_json REQUIRED)

file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
fpgacm_host_library(recording SOURCES ${sources} LINKS fpgacm::host)
target_link_libraries(fpgacm_recording PRIVATE $<BUILD_INTERFACE:nlohmann_json::nlohmann_json>)
# Its time goes to system calls and the CRC, and the JSON parser is slow to optimise further.
target_compile_options(fpgacm_recording PRIVATE $<$<CONFIG:Release>:-O1>)
