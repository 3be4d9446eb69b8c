file(GLOB sources CONFIGURE_DEPENDS *.cpp ../rules/*.cpp)
fpgacm_host_library(text SOURCES ${sources} LINKS fpgacm::mad fmt::fmt fpgacm::deflate)
