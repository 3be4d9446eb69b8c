/* The link as InfiniBand with a fixed LID, in SLIP on the UART. */
#include "board.h"

/* NOLINTBEGIN(*-no-int-to-ptr,*FixedAddressDereference): these are the board's registers. */
enum { kData = 0, kStatus = 5, kHasByte = 0x01, kHasRoom = 0x20 };
/* SLIP, as in RFC 1055. */
enum { kEnd = 0xc0, kEscape = 0xdb, kEscapedEnd = 0xdc, kEscapedEscape = 0xdd };

static volatile uint8_t* uart(void) { return (volatile uint8_t*)0x10000000; }

fpgacm_link* board_open_link(void) {
  static fpgacm_fixed_link link;
  const fpgacm_port address = {.link = FPGACM_INFINIBAND, .lid = 2, .pkey = 0xffff};
  return fpgacm_fixed_link_init(&link, &address);
}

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
/* NOLINTEND(*-no-int-to-ptr,*FixedAddressDereference) */
