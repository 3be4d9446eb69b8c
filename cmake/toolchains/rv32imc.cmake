# RV32IMC, with riscv64-unknown-elf-gcc.
set(CMAKE_SYSTEM_PROCESSOR riscv32)
set(prefix riscv64-unknown-elf-)
set(machine "-march=rv32imc -mabi=ilp32 -mtune=size")
include(${CMAKE_CURRENT_LIST_DIR}/bare-metal.cmake)

# Debian's build of this compiler has no C++ headers. We use only templates from them, so those that
# it ships for 32-bit Arm serve, with newlib's. A vendor's toolchain has its own.
execute_process(COMMAND ${prefix}g++ -xc++ -E -include array /dev/null
  RESULT_VARIABLE lacks_headers OUTPUT_QUIET ERROR_QUIET)
if(lacks_headers)
  file(GLOB borrowed /usr/include/newlib/c++/*)
  list(POP_BACK borrowed newest)
  set(CMAKE_CXX_STANDARD_INCLUDE_DIRECTORIES ${newest} ${newest}/arm-none-eabi /usr/include/newlib)
  set(CMAKE_C_STANDARD_INCLUDE_DIRECTORIES /usr/include/newlib)
endif()
