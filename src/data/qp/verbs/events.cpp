#include "data/qp/verbs/events.hpp"

#include <cerrno>

#include "text/format.hpp"

namespace fpgacm::data {
namespace {

// So that a storm of events cannot keep the caller for ever.
constexpr int kAsyncEventsAtOnce = 256;

void pass_on(VerbsDevice& device, AdapterEvent event) {
  if (device.events.size() == kAsyncEventsAtOnce) device.events.pop_front();
  device.events.push_back(event);
}

void note_port(VerbsDevice& device, const ibv_async_event& event) {
  if (event.element.port_num != device.port) return;
  device.tables_expiry = {};
  device.port_is_down = event.event_type == IBV_EVENT_PORT_ERR;
  pass_on(device,
          {device.port_is_down ? AdapterEvent::Kind::kPortDown : AdapterEvent::Kind::kPortActive});
}

void note(VerbsDevice& device, const ibv_async_event& event) {
  switch (event.event_type) {
    case IBV_EVENT_PORT_ERR:
    case IBV_EVENT_PORT_ACTIVE: return note_port(device, event);
    case IBV_EVENT_PATH_MIG:
      return pass_on(device, {AdapterEvent::Kind::kMigrated, Qpn{event.element.qp->qp_num}});
    case IBV_EVENT_PATH_MIG_ERR:
      return pass_on(device, {AdapterEvent::Kind::kMigrationFailed, Qpn{event.element.qp->qp_num}});
    case IBV_EVENT_COMM_EST: device.heard.insert(Qpn{event.element.qp->qp_num}); break;
    case IBV_EVENT_QP_FATAL:
    case IBV_EVENT_QP_REQ_ERR:
    case IBV_EVENT_QP_ACCESS_ERR:
      device.faults.emplace(event.element.qp, event.event_type);
      device.failed.insert(Qpn{event.element.qp->qp_num});
      break;
    case IBV_EVENT_CQ_ERR:
      device.faults.emplace(event.element.cq, event.event_type);
      device.failed = device.made;
      break;
    case IBV_EVENT_SRQ_ERR:
      device.faults.emplace(event.element.srq, event.event_type);
      device.failed = device.made;
      break;
    case IBV_EVENT_DEVICE_FATAL:
      device.faults.emplace(&device, event.event_type);
      device.failed = device.made;
      break;
    case IBV_EVENT_GID_CHANGE:
    case IBV_EVENT_PKEY_CHANGE:
    case IBV_EVENT_LID_CHANGE: device.tables_expiry = {}; break;
    default: break;
  }
}

Error stopped_by(ibv_event_type type, const VerbsDevice& device, Qpn qpn) {
  const auto because = [&](const char* cause) {
    return fmt::format("{} stopped queue pair {}: {}", device.name, qpn, cause);
  };
  switch (type) {
    case IBV_EVENT_QP_ACCESS_ERR:
      return {ErrorCode::kProtocol, because("the peer asked for memory that it has no access to"),
              "Check the R_Key, address and length that it sends, and the buffer's access rights"};
    case IBV_EVENT_QP_REQ_ERR:
      return {ErrorCode::kProtocol, because("the peer sent an invalid request"),
              "Check the order of its opcodes, its lengths against the MTU and the RETH, how "
              "many READs it has outstanding, and with XRC the SRQ number"};
    case IBV_EVENT_CQ_ERR:
      return {ErrorCode::kSystem, because("its completion queue overflowed or failed"),
              "Post to it only through fpgacm, and see the kernel's log"};
    case IBV_EVENT_SRQ_ERR:
      return {ErrorCode::kSystem, because("a shared receive queue of its failed"),
              "See the kernel's log"};
    default: return {ErrorCode::kSystem, because("the adapter failed"), "See the kernel's log"};
  }
}

}  // namespace

void take_async_events(VerbsDevice& device) {
  for (int i = 0; i < kAsyncEventsAtOnce && !device.gone; ++i) {
    ibv_async_event event{};
    if (ibv_get_async_event(device.context.get(), &event) != 0) {
      device.gone = errno == EIO;
      return;
    }
    note(device, event);
    ibv_ack_async_event(&event);
  }
}

std::optional<Error> fault_of(const VerbsDevice& device, Qpn qpn,
                              std::span<const void* const> parts) {
  auto found = device.faults.find(&device);
  for (const void* part : parts) {
    if (found == device.faults.end()) found = device.faults.find(part);
  }
  if (found == device.faults.end()) return std::nullopt;
  return stopped_by(found->second, device, qpn);
}

}  // namespace fpgacm::data
