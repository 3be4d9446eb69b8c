#include "fpga_ref/c/bridge.hpp"
#include "fpga_ref/responder/responder.hpp"

using namespace fpgacm;

static_assert(FPGACM_DEFAULT_SERVICE == kDefaultService.value);
static_assert(FPGACM_DEFAULT_IP_SERVICE == kDefaultIpService.value);
static_assert(FPGACM_CLOSED == static_cast<int>(ref::EventKind::kClosed));
static_assert(FPGACM_DISCONNECTED == static_cast<int>(ref::Cause::kDisconnected));
static_assert(sizeof(ref::Slot) <= sizeof(fpgacm_slot));
static_assert(offsetof(fpgacm_counters, dropped_busy) == offsetof(ref::Counters, dropped_busy));

const char* fpgacm_device_init(fpgacm_device* device, const fpgacm_device_config* config,
                               fpgacm_slot* slots, size_t slot_count) {
  const ref::Config ours = c::config_of(*config);
  if (const char* fault = ref::find_fault(ours, slot_count)) return fault;
  new (device) ref::Responder{ours, {reinterpret_cast<ref::Slot*>(slots), slot_count}};
  return nullptr;
}

void fpgacm_device_handle(fpgacm_device* device, const fpgacm_mad* mad) {
  c::held<ref::Responder>(device).handle(c::held<mad::Datagram>(mad));
}

void fpgacm_device_tick(fpgacm_device* device, uint32_t elapsed) {
  c::held<ref::Responder>(device).tick(elapsed);
}

bool fpgacm_device_poll_event(fpgacm_device* device, fpgacm_event* event) {
  return c::deliver(c::held<ref::Responder>(device).poll_event(), event);
}

bool fpgacm_device_poll_mad(fpgacm_device* device, fpgacm_mad* mad) {
  return c::deliver(c::held<ref::Responder>(device).poll_transmit(), mad);
}

uint32_t fpgacm_device_ticks_until_due(const fpgacm_device* device) {
  return c::held<ref::Responder>(device).ticks_until_due();
}

bool fpgacm_device_accept(fpgacm_device* device, uint32_t slot, const uint8_t* data, size_t size) {
  return c::held<ref::Responder>(device).set_private_data(slot, {data, size});
}

bool fpgacm_device_refuse(fpgacm_device* device, uint32_t slot, uint16_t reason,
                          const uint8_t* data, size_t size) {
  return c::held<ref::Responder>(device).refuse(slot, static_cast<RejectReason>(reason),
                                                {data, size});
}

void fpgacm_device_data_arrived(fpgacm_device* device, uint32_t slot) {
  c::held<ref::Responder>(device).data_arrived(slot);
}

bool fpgacm_device_disconnect(fpgacm_device* device, uint32_t slot) {
  return c::held<ref::Responder>(device).disconnect(slot);
}

void fpgacm_device_counters(const fpgacm_device* device, fpgacm_counters* counters) {
  std::memcpy(counters, &c::held<ref::Responder>(device).counters(), sizeof(*counters));
}
