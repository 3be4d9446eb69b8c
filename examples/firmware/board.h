/* All that the firmware needs of its board. This one is QEMU's "virt". */
#ifndef FPGACM_EXAMPLE_BOARD_H
#define FPGACM_EXAMPLE_BOARD_H

#include <fpgacm/device.h>
#include <stddef.h>
#include <stdint.h>

#define BOARD_TICK_NS 100

/* A counter that wraps. */
uint32_t board_ticks(void);
/* Differs from boot to boot. */
uint64_t board_seed(void);

/* The rest is in uart.c, or in virtio_net.c. */

fpgacm_link* board_open_link(void);
/* Never blocks. Keep the buffer until it returns a frame's size rather than 0. */
size_t board_receive(uint8_t* frame, size_t capacity);
void board_send(const uint8_t* frame, size_t size);

#endif
