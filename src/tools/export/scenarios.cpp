#include "tools/export/scenarios.hpp"

#include <algorithm>
#include <array>

#include "fpga_ref/responder/responder.hpp"
#include "mad/cm_codec.hpp"
#include "mad/describe.hpp"
#include "mad/ip_cm.hpp"
#include "mad/qp_rules.hpp"

namespace fpgacm::exports {
namespace {

constexpr Guid kHostGuid{0x0200'0000'0000'00a0};
constexpr Guid kDeviceGuid{0x0200'0000'0000'00d0};
constexpr std::array kServices{kDefaultService, kDefaultIpService};
constexpr std::uint8_t kTimeout = 8;  // About 1 ms, which a simulation can afford.

// As the host sees them.
constexpr Path kInfiniBand{.local_gid = Gid::link_local(Guid{kHostGuid.value + 1}),
                           .remote_gid = Gid::link_local(Guid{kDeviceGuid.value + 1}),
                           .local_lid = Lid{2},
                           .remote_lid = Lid{3}};
constexpr Path kRoce{.local_gid = Gid::from_ipv4(0xc000'0201),
                     .remote_gid = Gid::from_ipv4(0xc000'0202),
                     .hop_limit = 64};

// The read depths differ, so that a device which fails to swap them is caught.
mad::Req request(std::uint32_t number = 0, const Path& path = kInfiniBand) {
  return {.local_comm_id = CommId{0x1122'3344 + number},
          .service_id = kDefaultService,
          .local_ca_guid = kHostGuid,
          .local_qpn = Qpn{0x0a'0b0c + number},
          .responder_resources = 0,
          .initiator_depth = 1,
          .remote_cm_response_timeout = 20,
          .starting_psn = Psn{0x55'6677 + number},
          .local_cm_response_timeout = kTimeout,
          .retry_count = 6,
          .pkey = path.pkey,
          .path_mtu = path.mtu,
          .rnr_retry_count = 5,
          .max_cm_retries = 2,
          .primary = mad::to_wire<mad::ReqPath>(path, 15)};
}

template <class Message>
void release(mad::Mad& mask, std::initializer_list<std::string_view> names, std::size_t offset) {
  for (const mad::FieldInfo& field : mad::kFields<Message>) {
    if (std::find(names.begin(), names.end(), field.name) == names.end()) continue;
    for (unsigned bit = 0; bit < field.width; ++bit) {
      mad::write_bits(&mask[offset], field.offset + bit, 1, 0);
    }
  }
}

// `rep` is the last one that the device sent.
mad::Mad mask_for(const mad::Mad& answer, const mad::Rep& rep) {
  constexpr std::size_t kBody = mad::Header::kSize;
  mad::Mad mask;
  mask.fill(0xff);
  const mad::CmAttribute attribute = mad::cm_attribute(answer);
  if (attribute == mad::CmAttribute::kRep) {
    release<mad::Rep>(mask,
                      {"local_comm_id", rep.local_qpn == Qpn{} ? "local_eecn" : "local_qpn",
                       "local_qkey", "starting_psn", "target_ack_delay", "end_to_end_flow_control",
                       "rnr_retry_count", "srq", "local_ca_guid", "private_data"},
                      kBody);
  } else if (attribute == mad::CmAttribute::kRej) {
    const bool names_itself = mad::decode_cm<mad::Rej>(answer).reason == RejectReason::kTimeout;
    release<mad::Rej>(mask, {"local_comm_id", names_itself ? "ari" : "", "private_data"}, kBody);
  } else if (attribute == mad::CmAttribute::kDreq) {
    release<mad::Header>(mask, {"tid"}, 0);
    release<mad::Dreq>(mask, {"local_comm_id", "private_data"}, kBody);
  } else if (attribute == mad::CmAttribute::kDrep) {
    const bool own_id = mad::decode_cm<mad::Drep>(answer).local_comm_id == rep.local_comm_id;
    release<mad::Drep>(mask, {own_id ? "local_comm_id" : "", "private_data"}, kBody);
  } else if (attribute == mad::CmAttribute::kApr) {
    release<mad::Apr>(mask, {"local_comm_id", "private_data"}, kBody);
  }
  return mask;
}

// Plays the host, and writes down both sides.
class Host {
 public:
  template <class Message>
  void send(const Message& message, Action action = Action::kSend) {
    // A message of the handshake has the REQ's TID, and the others one of their own.
    const bool handshake = Message::kAttribute < mad::CmAttribute::kDreq;
    const std::uint64_t tid =
        std::uint64_t{handshake ? 1U : 2U} << 32U | message.local_comm_id.value;
    mad::Datagram datagram{.path = path.reversed()};
    static_cast<void>(mad::encode_cm(message, tid, datagram.mad));  // Our values fit.
    steps.push_back({action, datagram.mad});
    responder_.handle(datagram);
    drain();
    responder_.tick(0);  // Decides on a REQ that waits for a slot.
    drain();
  }

  // Sends it on the connection of the last REP.
  template <class Message>
  void answer(Message message) {
    message.local_comm_id = rep_.remote_comm_id;
    message.remote_comm_id = rep_.local_comm_id;
    send(message, Action::kSendWithIds);
  }

  void connect(const mad::Req& req = request()) {
    send(req);
    answer(mad::Rtu{});
  }
  void disconnect() { answer(mad::Dreq{.remote_qpn = device_qpn()}); }
  [[nodiscard]] Qpn device_qpn() const { return rep_.local_qpn; }

  void wait_for_timers(unsigned count) {
    for (; count > 0 && responder_.ticks_until_due() != ref::kNeverDue; --count) {
      const ref::Ticks ticks = responder_.ticks_until_due();
      if (ticks > 0) steps.push_back({.action = Action::kWait, .microseconds = ticks});
      responder_.tick(ticks);
      drain();
    }
  }

  Path path = kInfiniBand;
  std::vector<Step> steps;

 private:
  void drain() {
    while (responder_.poll_event()) continue;
    while (const auto out = responder_.poll_transmit()) {
      if (mad::cm_attribute(out->mad) == mad::CmAttribute::kRep) {
        rep_ = mad::decode_cm<mad::Rep>(out->mad);
      }
      steps.push_back({Action::kExpect, out->mad, mask_for(out->mad, rep_)});
    }
  }

  std::array<ref::Slot, kScenarioSlots> slots_;
  ref::Responder responder_{scenario_device(), slots_};
  mad::Rep rep_;
};

constexpr unsigned kAllTimers = 16;

void connect_roce(Host& host) {
  host.path = kRoce;
  mad::Req req = request(0, kRoce);
  req.service_id = kDefaultIpService;
  const auto header = mad::make_ip_cm_header(kRoce.local_gid, 49152, kRoce.remote_gid);
  static_cast<void>(mad::encode_at(header, req.private_data));
  host.connect(req);
}

template <QpType kType>
void connect_as(Host& host) {
  mad::Req req = request();
  mad::set_qp_type(req, kType);
  if (kType == QpType::kUc) req.initiator_depth = req.retry_count = req.rnr_retry_count = 0;
  host.connect(req);
}

void disconnect(Host& host) {
  host.connect();
  host.disconnect();
  host.disconnect();
  host.connect(request(1));
}

void repeated_req(Host& host) {
  host.send(request());
  host.connect();
  host.send(request());
}

void lost_rtu(Host& host) {
  host.send(request());
  host.wait_for_timers(1);
  host.answer(mad::Rtu{});
}

void no_rtu(Host& host) {
  host.send(request());
  host.wait_for_timers(kAllTimers);
}

void rejected_rep(Host& host) {
  host.send(request());
  host.answer(mad::Rej{.message_rejected = mad::Rejected::kRep, .reason = RejectReason::kConsumer});
  host.connect(request(1));
}

void unknown_service(Host& host) {
  mad::Req req = request();
  ++req.service_id.value;
  host.send(req);
}

void unknown_transport(Host& host) {
  mad::Req req = request();
  req.transport_service_type = mad::TransportService::kRd;
  host.send(req);
}

void mtu_too_large(Host& host) {
  mad::Req req = request();
  req.path_mtu = Mtu::k4096;
  host.send(req);
}

void stale(Host& host) {
  host.connect();
  mad::Req req = request(1);
  req.local_qpn = request().local_qpn;
  host.send(req);
  ++req.local_comm_id.value;
  host.connect(req);
}

void unknown_dreq(Host& host) {
  host.send(mad::Dreq{request().local_comm_id, CommId{0x99aa'bbcc}, Qpn{0x123}});
}

void alternate_path(Host& host) {
  host.connect();
  Path other = kInfiniBand;
  other.local_lid = Lid{4};
  host.answer(mad::Lap{.remote_qpn = host.device_qpn(),
                       .remote_cm_response_timeout = 20,
                       .alternate = mad::to_wire<mad::LapPath>(other, 15)});
}

void full(Host& host) {
  host.connect();
  host.send(request(1));
  host.answer(mad::Rtu{});
}

void full_of_the_dead(Host& host) {
  host.connect();
  host.send(request(1));
  host.wait_for_timers(scenario_device().probe_retries + 1U);
  host.wait_for_timers(1);
  host.answer(mad::Rtu{});
}

struct Script {
  std::string_view name;
  std::string_view summary;
  void (*play)(Host&);
};

// A scenario's number is its place here, so add to the end.
constexpr auto kScripts = std::to_array<Script>({
    {"connect", "REQ, REP and RTU for RC on InfiniBand", connect_as<QpType::kRc>},
    {"connect_roce", "The same on RoCEv2, with an IP CM header", connect_roce},
    {"connect_uc", "The same for UC", connect_as<QpType::kUc>},
    {"connect_xrc", "The same for XRC, whose QPN goes in the EECN field", connect_as<QpType::kXrc>},
    {"disconnect", "A DREQ and its repeat each get a DREP, and the slot is free", disconnect},
    {"repeated_req", "A repeated REQ gets the REP again, but nothing after the RTU", repeated_req},
    {"lost_rtu", "The REP is sent again after the REQ's timeout", lost_rtu},
    {"no_rtu", "The retries run out: REJ 4", no_rtu},
    {"rejected_rep", "The host's REJ frees the slot", rejected_rep},
    {"unknown_service", "REJ 8", unknown_service},
    {"unknown_transport", "A REQ for RD: REJ 9", unknown_transport},
    {"mtu_too_large", "REJ 26, which names the device's MTU", mtu_too_large},
    {"stale", "A new REQ with an old QPN: REJ 10 and a DREQ, and the retry succeeds", stale},
    {"unknown_dreq", "A DREQ for no connection still gets a DREP", unknown_dreq},
    {"alternate_path", "A LAP gets an APR with status 2", alternate_path},
    {"full", "The slot's holder answers the probe, so the newcomer gets REJ 1", full},
    {"full_of_the_dead", "The holder is silent, so the newcomer gets its slot", full_of_the_dead},
});

}  // namespace

ref::Config scenario_device() {
  return {.ca_guid = kDeviceGuid,
          .services = kServices,
          .seed = 1,
          .tick_ns = 1000,
          .mtu = Mtu::k2048,
          .probe_timeout = kTimeout};
}

std::vector<Scenario> scenarios() {
  std::vector<Scenario> all;
  for (const Script& script : kScripts) {
    Host host;
    script.play(host);
    all.push_back({script.name, script.summary, std::move(host.steps)});
  }
  return all;
}

}  // namespace fpgacm::exports
