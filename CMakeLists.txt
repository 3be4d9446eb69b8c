cmake_minimum_required(VERSION 3.22)
project(fpgacm
  VERSION 0.3.0
  DESCRIPTION "InfiniBand and RoCEv2 connection manager for FPGA peers"
  LANGUAGES C CXX)

string(COMPARE NOTEQUAL "${CMAKE_SYSTEM_NAME}" Generic has_os)
set(FPGACM_BUILD_HOST AUTO CACHE STRING "Build the host libraries: ON, OFF, or AUTO for where they can be")
option(FPGACM_BUILD_PROGRAM "With the host libraries: build the program" ${PROJECT_IS_TOP_LEVEL})
option(FPGACM_BUILD_TESTS "With the program: build the tests and examples" ${PROJECT_IS_TOP_LEVEL})
option(FPGACM_BUILD_PYTHON "With the host libraries: build the Python module" OFF)
option(FPGACM_INSTALL "Have cmake --install install fpgacm" ${PROJECT_IS_TOP_LEVEL})
option(FPGACM_WERROR "Treat warnings as errors" OFF)
option(FPGACM_SANITIZE "Build with AddressSanitizer and UBSan" OFF)
option(FPGACM_SANITIZE_THREADS "Build with ThreadSanitizer, in place of FPGACM_SANITIZE" OFF)
option(FPGACM_STACK_USAGE "Have GCC write the call graphs that scripts/firmware measures" OFF)
option(FPGACM_JOIN_FOLDERS "Compile each library and program as one file, for a quicker clean build" ON)
# Off by default, because clang-tidy and clangd cannot read GCC's precompiled headers.
option(FPGACM_PRECOMPILE "Precompile other libraries' headers once for all targets" OFF)
option(FPGACM_BUILD_ON_INSTALL "Have cmake --install and cpack first build what they install" OFF)
option(FPGACM_FUZZ "With FPGACM_SANITIZE and Clang: build the libFuzzer targets too" OFF)

if(PROJECT_IS_TOP_LEVEL)
  set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
  if(NOT CMAKE_BUILD_TYPE AND NOT CMAKE_CONFIGURATION_TYPES)
    set(CMAKE_BUILD_TYPE Release CACHE STRING "Build type" FORCE)
  endif()
elseif(NOT FPGACM_INSTALL AND NOT FPGACM_BUILD_PROGRAM)
  # A parent project builds only the libraries that it links.
  set_property(DIRECTORY PROPERTY EXCLUDE_FROM_ALL ON)
endif()

include(cmake/ChooseHost.cmake)
include(cmake/Targets.cmake)

add_subdirectory(mad)
add_subdirectory(sa)
add_subdirectory(fpga_ref)
add_subdirectory(fpga_ref/c)
add_subdirectory(cm)

if(with_host)
  add_subdirectory(src)
endif()

if(FPGACM_INSTALL)
  include(cmake/Install.cmake)
  if(PROJECT_IS_TOP_LEVEL AND TARGET fpgacm)
    include(cmake/Deb.cmake)
  endif()
endif()

if(CMAKE_SYSTEM_PROCESSOR STREQUAL riscv32 AND PROJECT_IS_TOP_LEVEL)
  add_subdirectory(examples/firmware)
endif()

if(TARGET fpgacm AND FPGACM_BUILD_TESTS)
  enable_testing()
  add_subdirectory(examples)
  add_subdirectory(tests)
endif()
