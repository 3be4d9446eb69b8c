enable_language(ASM)

function(add_firmware name link_source)
  add_executable(${name} main.c board.c bus.c ${link_source} start.S)
  set_target_properties(${name} PROPERTIES SUFFIX .elf C_STANDARD 99 LINKER_LANGUAGE C)
  target_compile_options(${name} PRIVATE -Wall -Wextra -ffreestanding -fno-tree-loop-distribute-patterns)
  # No C library and no libgcc.
  target_link_options(${name} PRIVATE -nostdlib -Wl,--gc-sections,--no-warn-rwx-segments -T${CMAKE_CURRENT_SOURCE_DIR}/virt.ld)
  target_link_libraries(${name} PRIVATE fpgacm::device)
endfunction()

add_firmware(firmware uart.c)
add_firmware(firmware_ethernet virtio_net.c)
