file(GLOB sources CONFIGURE_DEPENDS *.cpp link/*.cpp)
fpgacm_core_library(ref SOURCES ${sources} LINKS fpgacm::mad)
