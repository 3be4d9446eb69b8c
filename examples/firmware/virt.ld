/* QEMU's "virt" board starts at the first byte of RAM. */
ENTRY(_start)
SECTIONS {
  . = 0x80000000;
  .text : { KEEP(*(.start)) *(.text*) *(.rodata* .srodata*) }
  .data : { *(.data* .sdata*) }
  .bss (NOLOAD) : ALIGN(8) { _bss_start = .; *(.bss* .sbss*) . = ALIGN(16); _bss_end = .; }
  _stack_top = . + 4096;
}
