#include "board.h"

#include <stdbool.h>
#include <string.h>

/* NOLINTBEGIN(*-no-int-to-ptr,*FixedAddressDereference): these are the board's registers. */
static volatile uint8_t* uart(void) { return (volatile uint8_t*)0x10000000; }
uint32_t board_ticks(void) { return *(volatile uint32_t*)0x0200bff8; }
uint64_t board_seed(void) { return *(volatile uint32_t*)0x00101000; /* The RTC's nanoseconds. */ }

enum { kData = 0, kStatus = 5, kHasByte = 0x01, kHasRoom = 0x20 };
/* SLIP, as in RFC 1055. */
enum { kEnd = 0xc0, kEscape = 0xdb, kEscapedEnd = 0xdc, kEscapedEscape = 0xdd };

size_t board_receive(uint8_t* frame, size_t capacity) {
  static size_t size;
  static bool escaped;
  while (uart()[kStatus] & kHasByte) {
    uint8_t byte = uart()[kData];
    if (byte == kEnd) {
      const size_t whole = size;
      size = 0;
      return whole;
    }
    const bool escapes = byte == kEscape;
    if (escaped) byte = byte == kEscapedEnd ? kEnd : kEscape;
    escaped = escapes;
    if (!escapes && size < capacity) frame[size++] = byte; /* A longer frame fails its checks. */
  }
  return 0;
}

static void put(uint8_t byte) {
  while (!(uart()[kStatus] & kHasRoom)) {
  }
  uart()[kData] = byte;
}

/* NOLINTEND(*-no-int-to-ptr,*FixedAddressDereference) */

void board_send(const uint8_t* frame, size_t size) {
  put(kEnd);
  for (size_t i = 0; i < size; ++i) {
    if (frame[i] == kEnd || frame[i] == kEscape) {
      put(kEscape);
      put(frame[i] == kEnd ? kEscapedEnd : kEscapedEscape);
    } else {
      put(frame[i]);
    }
  }
  put(kEnd);
}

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
