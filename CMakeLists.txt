cmake_minimum_required(VERSION 3.22)
project(fpgacm
  VERSION 0.1.0
  DESCRIPTION "InfiniBand and RoCEv2 connection manager for FPGA peers"
  LANGUAGES C CXX)

string(COMPARE NOTEQUAL "${CMAKE_SYSTEM_NAME}" Generic has_os)
option(FPGACM_BUILD_HOST "Build the host library and the program (needs rdma-core)" ${has_os})
option(FPGACM_BUILD_TESTS "Build the tests and examples" ${PROJECT_IS_TOP_LEVEL})
option(FPGACM_WERROR "Treat warnings as errors" OFF)
option(FPGACM_SANITIZE "Build with AddressSanitizer and UBSan" OFF)
option(FPGACM_STACK_USAGE "Have GCC write the call graphs that scripts/firmware measures" OFF)
option(FPGACM_FUZZ "With FPGACM_SANITIZE and Clang: build the libFuzzer targets too" OFF)

if(PROJECT_IS_TOP_LEVEL)
  set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
  if(NOT CMAKE_BUILD_TYPE AND NOT CMAKE_CONFIGURATION_TYPES)
    set(CMAKE_BUILD_TYPE Release CACHE STRING "Build type" FORCE)
  endif()
endif()

include(GNUInstallDirs)
include(cmake/Targets.cmake)

add_subdirectory(mad)
add_subdirectory(sa)
add_subdirectory(fpga_ref)
add_subdirectory(fpga_ref/c)
add_subdirectory(cm)

if(FPGACM_BUILD_HOST)
  add_subdirectory(src)
endif()

include(cmake/Install.cmake)

if(CMAKE_SYSTEM_PROCESSOR STREQUAL riscv32 AND PROJECT_IS_TOP_LEVEL)
  add_subdirectory(examples/firmware)
endif()

if(FPGACM_BUILD_HOST AND FPGACM_BUILD_TESTS)
  enable_testing()
  add_subdirectory(examples)
  add_subdirectory(tests)
endif()
