# Cortex-M3 and later, with arm-none-eabi-gcc.
set(CMAKE_SYSTEM_PROCESSOR arm)
set(prefix arm-none-eabi-)
set(machine "-mcpu=cortex-m3 -mthumb")
include(${CMAKE_CURRENT_LIST_DIR}/bare-metal.cmake)
