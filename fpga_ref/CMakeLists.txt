file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
list(FILTER sources EXCLUDE REGEX "/c/[^/]*$")  # The C API is a library of its own.
fpgacm_core_library(ref SOURCES ${sources} LINKS fpgacm::mad)
