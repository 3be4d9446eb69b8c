/* Frozen: the C device API as the first release has it. One board dials another, and WRITEs. */
#include <fpgacm/device.h>

#include "require.h"

static fpgacm_device device;
static fpgacm_slot slot;
static fpgacm_dialler dialler;
static fpgacm_engine writer, target;
static fpgacm_port port = {.link = FPGACM_INFINIBAND, .lid = 1, .pkey = 0xffff};
static fpgacm_qp active, passive;
static uint8_t frame[FPGACM_MAX_FRAME];

static void drain_events(void) {
  fpgacm_event event;
  while (fpgacm_device_poll_event(&device, &event))
    if (event.kind == FPGACM_ESTABLISHED) passive = event.qp;
  while (fpgacm_dialler_poll_event(&dialler, &event))
    if (event.kind == FPGACM_ESTABLISHED) active = event.qp;
}

static void converse(void) {
  fpgacm_mad mad;
  while (fpgacm_dialler_poll_mad(&dialler, &mad)) {
    const size_t size = fpgacm_write_frame(&port, &mad, frame, FPGACM_MAX_MAD_FRAME);
    REQUIRE(fpgacm_read_frame(&port, frame, size, &mad) == FPGACM_FRAME_MAD);
    fpgacm_device_handle(&device, &mad);
    drain_events();
    while (fpgacm_device_poll_mad(&device, &mad)) fpgacm_dialler_handle(&dialler, &mad);
    drain_events();
  }
}

static void carry(fpgacm_engine* from, fpgacm_engine* to) {
  size_t size = 0;
  while ((size = fpgacm_engine_poll_frame(from, &port, frame, sizeof frame)) > 0)
    REQUIRE(fpgacm_engine_handle(to, &port, frame, size));
}

static void write_a_word(void) {
  static uint8_t source[4] = {1, 2, 3, 4}, memory[4];
  const fpgacm_buffer exposed = {0x1000, sizeof memory, 0x77};
  uint8_t record[FPGACM_BUFFER_RECORD_SIZE];
  fpgacm_buffer remote;
  fpgacm_write_buffer_record(&exposed, record);
  REQUIRE(fpgacm_read_buffer_record(record, sizeof record, &remote));
  REQUIRE(fpgacm_engine_start(&writer, &active, 1000) &&
          fpgacm_engine_start(&target, &passive, 1000));
  REQUIRE(fpgacm_engine_expose(&target, memory, &exposed, FPGACM_REMOTE_WRITE));
  const fpgacm_work work = {FPGACM_WRITE,  false,          0,          5, source,
                            sizeof source, remote.address, remote.rkey};
  REQUIRE(fpgacm_engine_post(&writer, &work));
  carry(&writer, &target);
  fpgacm_engine_tick(&target, 1);
  carry(&target, &writer);
  fpgacm_completion done;
  REQUIRE(fpgacm_engine_poll_completion(&writer, &done));
  REQUIRE(done.id == 5 && done.status == FPGACM_SUCCESS && memory[3] == 4);
  fpgacm_engine_stop(&writer);
}

int main(void) {
  static const uint64_t kService = FPGACM_DEFAULT_SERVICE;
  const fpgacm_device_config config = {
      1, 1, &kService, 1, 1000, 0x100, FPGACM_MTU_1024, 1 << FPGACM_RC, 0, 0, 15};
  const fpgacm_dialler_config dialling = {2, 2, 1000};
  const fpgacm_call call = {
      .path = {.local_lid = 1, .remote_lid = 1, .pkey = 0xffff, .mtu = FPGACM_MTU_1024},
      .service_id = kService,
      .qpn = 0x200,
      .timeout = 1000};
  REQUIRE(!fpgacm_device_init(&device, &config, &slot, 1));
  REQUIRE(fpgacm_device_ticks_until_due(&device) == FPGACM_NEVER);
  REQUIRE(!fpgacm_dialler_init(&dialler, &dialling) && !fpgacm_dialler_connect(&dialler, &call));
  converse();
  REQUIRE(active.dest_qp_num == 0x100 && passive.dest_qp_num == 0x200);
  write_a_word();
  fpgacm_device_tick(&device, 1);
  fpgacm_dialler_tick(&dialler, 1);
  fpgacm_dialler_disconnect(&dialler);
  converse();
  fpgacm_counters counters;
  fpgacm_device_counters(&device, &counters);
  REQUIRE(counters.established == 1 && counters.closed == 1);
  return 0;
}
