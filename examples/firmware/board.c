#include "board.h"

#include <string.h>

/* NOLINTBEGIN(*-no-int-to-ptr,*FixedAddressDereference): these are the board's registers. */
uint32_t board_ticks(void) { return *(volatile uint32_t*)0x0200bff8; }
uint64_t board_seed(void) { return *(volatile uint32_t*)0x00101000; /* The RTC's nanoseconds. */ }
/* NOLINTEND(*-no-int-to-ptr,*FixedAddressDereference) */

/* The four functions of the C library that libfpgacm_device.a calls. */
/* NOLINTBEGIN(readability-inconsistent-declaration-parameter-name) */

void* memmove(void* to, const void* from, size_t size) {
  uint8_t* out = to;
  const uint8_t* in = from;
  for (size_t i = 0; i < size; ++i) {
    const size_t place = out < in ? i : size - 1 - i;
    out[place] = in[place];
  }
  return to;
}

void* memcpy(void* to, const void* from, size_t size) { return memmove(to, from, size); }

void* memset(void* to, int byte, size_t size) {
  for (uint8_t* out = to; size > 0; --size) *out++ = (uint8_t)byte;
  return to;
}

int memcmp(const void* left, const void* right, size_t size) {
  for (const uint8_t *a = left, *b = right; size > 0; --size, ++a, ++b) {
    if (*a != *b) return *a - *b;
  }
  return 0;
}

/* NOLINTEND(readability-inconsistent-declaration-parameter-name) */
