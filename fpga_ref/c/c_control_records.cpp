#include "fpga_ref/c/control.hpp"
#include "fpga_ref/control/identity.hpp"
#include "fpga_ref/control/records.hpp"

using namespace fpgacm;

static_assert(FPGACM_TCP_SERVICE(7471) == kDefaultIpService.value);
static_assert(FPGACM_CONTROL_SERVICE == kControlService.value);
static_assert(FPGACM_CONTROL_IP_SERVICE == kControlIpService.value);
static_assert(FPGACM_WINDOW_RECORD_SIZE == sizeof(ref::WindowRecord));
static_assert(FPGACM_CAN_FRAMES == mad::capability::kFrames);
static_assert(FPGACM_CAN_UC == mad::capability::kUc);

mad::Identity c::identity_of(const fpgacm_identity& identity) {
  mad::Identity ours{.last_close = identity.last_close,
                     .capabilities = identity.capabilities,
                     .guid = Guid{identity.guid},
                     .design_version = identity.design_version,
                     .streams = identity.streams,
                     .controls = identity.controls,
                     .stream_lid = Lid{identity.stream_lid},
                     .window_size = identity.window_size,
                     .fault_address = identity.fault_address,
                     .sent_bytes = identity.sent_bytes,
                     .uptime = identity.uptime,
                     .connections = identity.connections,
                     .refusals = identity.refusals,
                     .naks = identity.naks,
                     .timeouts = identity.timeouts,
                     .stalls = identity.stalls,
                     .dropped_frames = identity.dropped_frames,
                     .bad_packets = identity.bad_packets,
                     .register_errors = identity.register_errors,
                     .wrong_keys = identity.wrong_keys};
  static_assert(sizeof(identity.name) == sizeof(ours.name));
  std::memcpy(ours.name.data(), identity.name, sizeof(identity.name));
  std::memcpy(ours.stream_gid.bytes.data(), identity.stream_gid, sizeof(identity.stream_gid));
  return ours;
}

bool fpgacm_answer_identity(const fpgacm_identity* identity, fpgacm_mad* mad) {
  auto& ours = c::held<mad::Datagram>(mad);
  if (!ref::asks_identity(ours)) return false;
  ours = ref::answer_identity(ours, c::identity_of(*identity));
  return true;
}

bool fpgacm_refuse_wrong_key(uint64_t key, fpgacm_mad* mad) {
  auto& ours = c::held<mad::Datagram>(mad);
  if (!ref::lacks_key(ours, key)) return false;
  ours = ref::key_refusal_of(ours);
  return true;
}

void fpgacm_write_window_record(const fpgacm_window* window, uint32_t rkey, uint8_t* record) {
  const ref::WindowRecord bytes = ref::window_record(c::window_of(*window), rkey);
  std::memcpy(record, bytes.data(), bytes.size());
}
