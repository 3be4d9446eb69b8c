/* Two boards, back to back: one dials and the other responds. */
#include <fpgacm/device.h>
#include <stdio.h>

static fpgacm_device device;
static fpgacm_slot slot;
static fpgacm_dialler dialler;

int main(void) {
  static const uint64_t kService = FPGACM_DEFAULT_SERVICE;
  const fpgacm_device_config config = {1, 1, &kService, 1, 1000, 0x100, FPGACM_MTU_1024,
                                       1, 0, 0,         15};
  const fpgacm_dialler_config dialling = {2, 2, 1000};
  const fpgacm_call call = {
      .path = {.local_lid = 1, .remote_lid = 1, .pkey = 0xffff, .mtu = FPGACM_MTU_1024},
      .service_id = kService,
      .qpn = 0x200,
      .timeout = 1000};
  if (fpgacm_device_init(&device, &config, &slot, 1) || fpgacm_dialler_init(&dialler, &dialling) ||
      fpgacm_dialler_connect(&dialler, &call)) {
    return 1;
  }
  fpgacm_event event;
  fpgacm_mad mad;
  while (fpgacm_dialler_poll_mad(&dialler, &mad)) {
    fpgacm_device_handle(&device, &mad);
    while (fpgacm_device_poll_event(&device, &event)) {
      if (event.kind == FPGACM_ESTABLISHED)
        printf("connected to QP %#x\n", (unsigned)event.qp.dest_qp_num);
    }
    while (fpgacm_device_poll_mad(&device, &mad)) fpgacm_dialler_handle(&dialler, &mad);
    while (fpgacm_dialler_poll_event(&dialler, &event)) {
    }
  }
  return 0;
}
