enable_language(ASM)
add_executable(firmware main.c board.c start.S)
set_target_properties(firmware PROPERTIES SUFFIX .elf C_STANDARD 99 LINKER_LANGUAGE C)
target_compile_options(firmware PRIVATE -Wall -Wextra -ffreestanding -fno-tree-loop-distribute-patterns)
# No C library and no libgcc.
target_link_options(firmware PRIVATE -nostdlib -Wl,--gc-sections,--no-warn-rwx-segments -T${CMAKE_CURRENT_SOURCE_DIR}/virt.ld)
target_link_libraries(firmware PRIVATE fpgacm::device)
