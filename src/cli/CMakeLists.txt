find_package(CLI11 REQUIRED)
pkg_check_modules(systemd REQUIRED IMPORTED_TARGET GLOBAL libsystemd)

# A command is a file in commands/ that registers itself, so it is linked as an object.
set(front_end command_line.cpp main.cpp)
file(GLOB sources CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} *.cpp commands/*.cpp options/*.cpp receive/*.cpp reports/*.cpp)
list(REMOVE_ITEM sources ${front_end})
add_library(fpgacm_commands OBJECT ${sources})
fpgacm_set_flags(fpgacm_commands)
fpgacm_share_headers(fpgacm_commands)
fpgacm_optimise_less(fpgacm_commands)
target_include_directories(fpgacm_commands PUBLIC ${PROJECT_SOURCE_DIR}/src)
target_link_libraries(fpgacm_commands PUBLIC
  fpgacm::bare fpgacm::check fpgacm::doctor fpgacm::export fpgacm::replay fpgacm::host fpgacm::recording fpgacm::trace
  PkgConfig::systemd)

add_executable(fpgacm ${front_end})
fpgacm_set_flags(fpgacm)
fpgacm_optimise_less(fpgacm)
target_link_libraries(fpgacm PRIVATE fpgacm_commands CLI11::CLI11)
# The linker keeps the first copy of each template, such as std::string's, so the optimised ones lead.
foreach(name trace text data port host_stream)
  target_link_options(fpgacm PRIVATE $<TARGET_OBJECTS:fpgacm_${name}>)
endforeach()
target_compile_definitions(fpgacm PRIVATE FPGACM_VERSION="${PROJECT_VERSION}")
set_target_properties(fpgacm PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})

if(CMAKE_CROSSCOMPILING AND NOT CMAKE_CROSSCOMPILING_EMULATOR)
  message(STATUS "fpgacm: no man pages or shell completion without CMAKE_CROSSCOMPILING_EMULATOR")
else()
  add_subdirectory(manual)
endif()
