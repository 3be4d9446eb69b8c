/* A whole device: it accepts one connection, and greets the host with an RDMA WRITE.
 * On an FPGA, writes to the RDMA core's registers take the place of the fpgacm_engine calls. */
#include <fpgacm/device.h>

#include "board.h"

static fpgacm_port port = {.link = FPGACM_INFINIBAND, .lid = 2, .pkey = 0xffff};
static fpgacm_device device;
static fpgacm_slot slot;
static fpgacm_engine engine;
static bool running;
static fpgacm_buffer host_buffer;
static fpgacm_mad mad;
static uint8_t incoming[1024 + 96];
static uint8_t outgoing[1024 + 96];
static uint8_t greeting[] = "hello from RV32";

static void on_event(const fpgacm_event* event) {
  if (event->kind == FPGACM_OPENED) {
    running = fpgacm_engine_start(&engine, &event->qp, BOARD_TICK_NS);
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
  } else if (event->kind == FPGACM_CLOSED) {
    running = false;
  }
}

static void drain(void) {
  fpgacm_event event;
  while (fpgacm_device_poll_event(&device, &event)) on_event(&event);
  while (fpgacm_device_poll_mad(&device, &mad)) {
    board_send(outgoing, fpgacm_write_frame(&port, &mad, outgoing, sizeof outgoing));
  }
  while (running) {
    const size_t size = fpgacm_engine_poll_frame(&engine, &port, outgoing, sizeof outgoing);
    if (size == 0) break;
    board_send(outgoing, size);
  }
}

static void receive(void) {
  const size_t size = board_receive(incoming, sizeof incoming);
  if (size == 0) return;
  const int kind = fpgacm_read_frame(&port, incoming, size, &mad);
  if (kind == FPGACM_FRAME_MAD) fpgacm_device_handle(&device, &mad);
  if (kind == FPGACM_FRAME_DATA && running &&
      fpgacm_engine_handle(&engine, &port, incoming, size)) {
    fpgacm_device_data_arrived(&device, 0);
  }
}

int main(void) {
  static const uint64_t kServices[] = {FPGACM_DEFAULT_SERVICE};
  const fpgacm_device_config config = {.node_guid = 0x0002c90300a1b2c3,
                                       .seed = board_seed(),
                                       .services = kServices,
                                       .service_count = 1,
                                       .tick_ns = BOARD_TICK_NS,
                                       .first_qpn = 0x100,
                                       .mtu = FPGACM_MTU_1024,
                                       .qp_types = 1 << FPGACM_RC,
                                       .ack_delay = 15};
  while (fpgacm_device_init(&device, &config, &slot, 1) != NULL) {
    /* Stay here, where a debugger can see why. */
  }
  for (uint32_t last = board_ticks();;) {
    const uint32_t elapsed = board_ticks() - last;
    last += elapsed;
    fpgacm_device_tick(&device, elapsed);
    if (running) fpgacm_engine_tick(&engine, elapsed);
    drain();
    receive();
    drain();
  }
}
