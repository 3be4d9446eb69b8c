file(GLOB sources CONFIGURE_DEPENDS *.cpp ../judge/*.cpp)
fpgacm_host_library(text SOURCES ${sources} LINKS fpgacm::mad fmt::fmt PkgConfig::fpgacm_isal)
