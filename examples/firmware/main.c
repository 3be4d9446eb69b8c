/* A whole device: it accepts one connection, and greets the host with an RDMA WRITE. It also
 * tells who it is, and offers the registers of bus.h.
 * On an FPGA, writes to the RDMA core's registers take the place of the data engine. */
#include <fpgacm/device.h>
#include <string.h>

#include "board.h"
#include "bus.h"

#define HOSTS 2 /* That may have the registers at once. */
#define READ_SHIFT 10

static fpgacm_board board;
static fpgacm_slot slot;
static fpgacm_engine engine;
static fpgacm_control control;
static fpgacm_control_slot control_slots[HOSTS];
static uint8_t last_reads[HOSTS << READ_SHIFT];
static fpgacm_buffer host_buffer;
static uint8_t incoming[1024 + FPGACM_FRAME_OVERHEAD];
static uint8_t outgoing[1024 + FPGACM_FRAME_OVERHEAD];
static uint8_t greeting[] = "hello from RV32";

static void on_event(const fpgacm_event* event) {
  if (event->kind == FPGACM_OPENED) {
    host_buffer.length = 0;
    fpgacm_read_buffer_record(event->private_data, event->private_data_size, &host_buffer);
  } else if (event->kind == FPGACM_ESTABLISHED && host_buffer.length >= sizeof greeting) {
    const fpgacm_work write = {.op = FPGACM_WRITE,
                               .has_immediate = true,
                               .local = greeting,
                               .size = sizeof greeting,
                               .remote_address = host_buffer.address,
                               .rkey = host_buffer.rkey};
    fpgacm_engine_post(&engine, &write);
  }
}

/* This processor is little-endian, as the words are. */
static bool move_word(const fpgacm_access* access, size_t offset) {
  const uint32_t address = (uint32_t)access->address + offset;
  uint32_t word = 0;
  if (access->write != NULL) {
    memcpy(&word, access->write + offset, sizeof word);
    return bus_write(address, word);
  }
  if (!bus_read(address, &word)) return false;
  memcpy(access->read + offset, &word, sizeof word);
  return true;
}

static void on_access(const fpgacm_access* access) {
  for (size_t offset = 0; offset < access->size; offset += 4) {
    if (!move_word(access, offset)) {
      fpgacm_control_fail(&control, access->address + offset);
      return;
    }
  }
  fpgacm_control_finish(&control);
}

static void drain(void) {
  fpgacm_event event;
  fpgacm_access access;
  while (fpgacm_board_poll_event(&board, &event)) on_event(&event);
  if (fpgacm_control_poll_access(&control, &access)) on_access(&access);
  for (size_t size; (size = fpgacm_board_poll_frame(&board, outgoing, sizeof outgoing)) > 0;) {
    board_send(outgoing, size);
  }
}

int main(void) {
  static const uint64_t kServices[] = {FPGACM_DEFAULT_SERVICE, FPGACM_DEFAULT_IP_SERVICE};
  const fpgacm_device_config config = {.node_guid = 0x0002c90300a1b2c3,
                                       .seed = board_seed(),
                                       .services = kServices,
                                       .service_count = 2,
                                       .tick_ns = BOARD_TICK_NS,
                                       .first_qpn = 0x100,
                                       .mtu = FPGACM_MTU_1024,
                                       .qp_types = 1 << FPGACM_RC,
                                       .ack_delay = 15};
  static const fpgacm_identity kIdentity = {.name = "RV32 example", .design_version = 1};
  static const fpgacm_control_config kControl = {
      .identity = &kIdentity,
      .window = {.size = BUS_SIZE, .read_shift = READ_SHIFT, .word_shift = 2},
      .slots = control_slots,
      .slot_count = HOSTS,
      .last_reads = last_reads,
      .last_reads_size = sizeof last_reads};
  while (fpgacm_board_init(&board, board_open_link(), &config, &slot, &engine, 1) != NULL ||
         fpgacm_control_init(&control, &board, &kControl) != NULL) {
    /* Stay here, where a debugger can see why. */
  }
  for (uint32_t last = board_ticks();;) {
    const uint32_t elapsed = board_ticks() - last;
    last += elapsed;
    fpgacm_board_tick(&board, elapsed);
    drain();
    const size_t size = board_receive(incoming, sizeof incoming);
    if (size > 0) fpgacm_board_handle(&board, incoming, size);
    drain();
  }
}
