/* The link as Ethernet, on QEMU's network card: legacy virtio over MMIO. Each direction has one
 * buffer, and QEMU holds frames back while it is in use. */
#include <string.h>

#include "board.h"

/* Registers, in words. */
enum {
  kDriverFeatures = 0x20 / 4,
  kPageSize = 0x28 / 4,
  kQueueSelect = 0x30 / 4,
  kQueueSize = 0x38 / 4,
  kQueueAlign = 0x3c / 4,
  kQueuePage = 0x40 / 4,
  kQueueNotify = 0x50 / 4,
  kStatus = 0x70 / 4
};
enum { kDriverFound = 3, kDriverReady = 7, kAnyLayout = 1 << 27, kCardWrites = 2 };
enum { kReceive = 0, kSend = 1, kPage = 64, kHeaderSize = 10, kLongestFrame = 1518 };

/* A virtqueue of one descriptor. */
typedef struct __attribute__((aligned(kPage))) {
  struct {
    uint64_t address;
    uint32_t size;
    uint16_t flags, next;
  } descriptor;
  struct {
    uint16_t flags, count, descriptor, event;
  } offered;
  struct {
    uint16_t flags, count;
    uint32_t descriptor, size;
  } used;
} Queue;

static volatile Queue queues[2];
static uint8_t buffers[2]
                      [kHeaderSize + kLongestFrame]; /* A header of zeroes asks for no offload. */

/* NOLINTBEGIN(*-no-int-to-ptr,*FixedAddressDereference): the board's first virtio slot. */
static volatile uint32_t* card(void) { return (volatile uint32_t*)0x10001000; }

static void offer(unsigned queue, size_t size) {
  queues[queue].descriptor.size = size;
  __sync_synchronize();
  ++queues[queue].offered.count;
  __sync_synchronize();
  card()[kQueueNotify] = queue;
}

static bool card_is_done(unsigned queue) {
  const bool done = queues[queue].used.count == queues[queue].offered.count;
  __sync_synchronize();
  return done;
}

static void start_card(void) {
  card()[kStatus] = kDriverFound;
  card()[kDriverFeatures] = kAnyLayout;
  card()[kPageSize] = kPage;
  for (unsigned queue = kReceive; queue <= kSend; ++queue) {
    queues[queue].descriptor.address = (uintptr_t)buffers[queue];
    card()[kQueueSelect] = queue;
    card()[kQueueSize] = 1;
    card()[kQueueAlign] = sizeof(uint32_t);
    card()[kQueuePage] = (uintptr_t)&queues[queue] / kPage;
  }
  queues[kReceive].descriptor.flags = kCardWrites;
  card()[kStatus] = kDriverReady;
  offer(kReceive, sizeof buffers[kReceive]);
}

/* NOLINTEND(*-no-int-to-ptr,*FixedAddressDereference) */

fpgacm_link* board_open_link(void) {
  static fpgacm_ethernet link;
  const fpgacm_ethernet_config config = {.mac = {0x02, 0x02, 0xc9, 0xa1, 0xb2, 0xc3},
                                         .ip = FPGACM_IPV4(192, 0, 2, 50),
                                         .mtu = FPGACM_MTU_1024,
                                         .tick_ns = BOARD_TICK_NS};
  start_card();
  return fpgacm_ethernet_init(&link, &config);
}

size_t board_receive(uint8_t* frame, size_t capacity) {
  if (!card_is_done(kReceive)) return 0;
  size_t size = queues[kReceive].used.size - kHeaderSize;
  if (size > capacity) size = capacity; /* A longer frame fails its checks. */
  memcpy(frame, buffers[kReceive] + kHeaderSize, size);
  offer(kReceive, sizeof buffers[kReceive]);
  return size;
}

void board_send(const uint8_t* frame, size_t size) {
  if (size > kLongestFrame) return;
  while (!card_is_done(kSend)) {
  }
  memcpy(buffers[kSend] + kHeaderSize, frame, size);
  offer(kSend, kHeaderSize + size);
}
