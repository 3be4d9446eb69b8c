/* What a host reaches with `fpgacm read` and `write`: 32-bit words, as on AXI4-Lite.
 *
 *   0x0000 to 0x0fff   RAM
 *   0x1000             Counts how often it has been read. It cannot be written.
 *   0x1004 to 0x1fff   Nothing answers here. */
#ifndef FPGACM_EXAMPLE_BUS_H
#define FPGACM_EXAMPLE_BUS_H

#include <stdbool.h>
#include <stdint.h>

#define BUS_SIZE 0x2000

/* False is a bus error. */
bool bus_read(uint32_t address, uint32_t* word);
bool bus_write(uint32_t address, uint32_t word);

#endif
