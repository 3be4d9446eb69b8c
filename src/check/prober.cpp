#include "check/prober.hpp"

#include <algorithm>
#include <utility>

#include "host/common/private_data.hpp"
#include "mad/ip_cm.hpp"
#include "mad/qp_rules.hpp"
#include "text/format.hpp"
#include "trace/printer.hpp"

namespace fpgacm::check {
namespace {

using mad::CmAttribute;

// It sets the device's TimeWait, for which a device with one slot keeps us waiting: 67 ms.
constexpr std::uint8_t kAckTimeout = 14;

// As `decode` shows it, from its type up to its ICRC.
std::string words_for(const mad::Mad& mad) {
  const mad::Datagram datagram{.mad = mad};
  std::string line;
  trace::Printer{trace::Printer::Style::kLine}.print({.packet = mad::packet_of(datagram)}, line);
  const std::size_t start = line.find(trace::type_of(mad));
  return line.substr(start, line.rfind(" icrc=") - start);
}

// Our ID, as a message from the device names it.
CommId addressee_of(const mad::Mad& mad) {
  const auto ids = mad::decode_cm<mad::Rtu>(mad);
  return attribute_of(mad) == CmAttribute::kSidrRep ? ids.local_comm_id : ids.remote_comm_id;
}

// Why a host would not hand this MAD to its CM; empty if it would.
std::string flaw_of(const mad::Packet& packet, const mad::Header& header) {
  if (!mad::datagram_of(packet))
    return fmt::format("goes to QP {} with Q_Key {}", packet.bth.destination_qp, packet.deth.qkey);
  if (mad::is_cm_message(header)) return {};
  return fmt::format("has base version {}, class version {} and method {:#04x}",
                     header.base_version, header.class_version,
                     static_cast<unsigned>(header.method));
}

}  // namespace

Qpn Call::their_qpn() const {
  return rep ? mad::qpn_of(*rep, mad::qp_type_of(req).value_or(QpType::kRc)) : Qpn{2};
}

mad::Rej Call::cancel() const {
  mad::Rej rej{req.local_comm_id, {}, mad::Rejected::kOther, 0, RejectReason::kTimeout};
  mad::set_ari(rej, req.local_ca_guid);
  return rej;
}

Call& Prober::call() {
  const Path& path = target_.path;
  Call& call = calls_.emplace_back();
  call.req = {.local_comm_id = random_.comm_id(),
              .service_id = target_.service,
              .local_ca_guid = port_.port().node_guid,
              .local_qpn = Qpn{2 + random_.next() % (Qpn::kMax - 2)},
              .responder_resources = 1,
              .initiator_depth = 1,
              .remote_cm_response_timeout = 20,
              .starting_psn = random_.psn(),
              .local_cm_response_timeout = 18,
              .retry_count = 7,
              .pkey = path.pkey,
              .path_mtu = path.mtu,
              .rnr_retry_count = 7,
              .max_cm_retries = 15,
              .primary = mad::to_wire<mad::ReqPath>(path, 15)};
  call.req.primary.local_ack_timeout = kAckTimeout;
  call.tid = std::uint64_t{random_.next()} << 32U | random_.next();
  const auto source_port = static_cast<std::uint16_t>(random_.next() | 0x8000U);
  // A header alone always fits.
  static_cast<void>(mad::assign(call.req.private_data,
                                host::with_ip_cm_header(target_.service, path, source_port, {})));
  if (target_.wants_af_ib) mad::rewrite_for_af_ib(target_.service, path, call.req.private_data);
  return call;
}

void Prober::send_mad(Call& call, const mad::Mad& mad) {
  if (attribute_of(mad) == CmAttribute::kReq) call.open = true;
  last_sent_ = words_for(mad);
  last_heard_.clear();
  bad_crcs_at_send_ = port_.drops().bad_crc;
  send_aside(mad);
}

// For what any host sends by reflex, which is no part of a scenario's story.
void Prober::send_aside(const mad::Mad& mad) {
  transmit(mad::packet_of({.path = target_.path, .mad = mad}));
}

void Prober::transmit(const mad::Packet& packet) {
  remember(packet);
  if (const auto sent = port_.send(packet); !sent) throw Abort{sent.error()};
}

void Prober::remember(mad::Packet packet) {
  if (log_.size() == kMaxLogged) return;
  const Bytes payload = std::exchange(packet.payload, {});
  log_.push_back({now(), packet, {payload.begin(), payload.end()}});
}

template <class Done>
void Prober::listen(Time deadline, Done done) {
  while (!done() && now() < deadline) {
    if (const auto packet = port_.receive()) {
      take(*packet);
    } else if (!port_.wait(deadline, {})) {
      throw Abort{{ErrorCode::kCancelled, "interrupted"}};
    }
  }
}

void Prober::take(const mad::Packet& packet) {
  mad::Packet as_sent = packet;
  as_sent.path = packet.path.reversed();
  remember(as_sent);
  if (mad::operation_of(packet.bth.opcode) == mad::Operation::kAcknowledge)
    acknowledgement_ = packet;
  if (packet.payload.size() != mad::kMadSize) return;
  mad::Mad mad;
  std::copy(packet.payload.begin(), packet.payload.end(), mad.begin());
  const mad::Header header = mad::header_of(mad);
  if (header.mgmt_class != mad::MadClass::kCm) return;
  const CommId id = addressee_of(mad);
  const auto call = std::find_if(calls_.begin(), calls_.end(),
                                 [&](const Call& each) { return each.req.local_comm_id == id; });
  last_heard_ = words_for(mad);
  if (const std::string flaw = flaw_of(packet, header); !flaw.empty()) {
    last_heard_ += ", which a host drops, since it " + flaw;
  } else if (call == calls_.end()) {
    last_heard_ += ", which names no ID of ours";
  } else {
    file(*call, mad);
  }
}

void Prober::file(Call& call, const mad::Mad& mad) {
  const CmAttribute attribute = attribute_of(mad);
  if (!call.lag) call.lag = now() - call.asked_at;
  if (attribute == CmAttribute::kMra) {
    call.time_wanted = mad::timeout_of(mad::decode_cm<mad::Mra>(mad).service_timeout);
    return;
  }
  if (call.inbox.size() < kMaxInbox) call.inbox.push_back(mad);
  if (attribute == CmAttribute::kRep) on_rep(call, mad::decode_cm<mad::Rep>(mad));
  // After a REP, a REJ may refuse only a copy of the REQ.
  if (attribute == CmAttribute::kRej && !call.rep) call.open = false;
  if (attribute != CmAttribute::kDreq || !call.answers_dreq) return;
  mad::Mad drep;
  static_cast<void>(mad::encode_cm(call.drep(), mad::header_of(mad).tid, drep));
  send_aside(drep);
  call.open = false;
}

void Prober::on_rep(Call& call, const mad::Rep& rep) {
  if (!call.rep) {
    call.rep = rep;
    call.open = true;  // Even if what drew it was no REQ.
  }
  if (rep.local_comm_id != call.theirs()) {  // A second connection, which we must not leave open.
    mad::Rej rej = call.rej(mad::Rejected::kRep);
    rej.remote_comm_id = rep.local_comm_id;
    send_aside(mad_of(call, rej));
  } else if (call.confirmed) {
    send_aside(mad_of(call, call.rtu()));
  }
}

std::optional<mad::Mad> Prober::next(Call& call, Duration wait) {
  listen(now() + wait, [&] { return !call.inbox.empty(); });
  if (call.inbox.empty()) return std::nullopt;
  const mad::Mad mad = call.inbox.front();
  call.inbox.pop_front();
  last_heard_ = words_for(mad);  // Another call's message may have come since.
  return mad;
}

std::optional<mad::Mad> Prober::await(Call& call, CmAttribute attribute, Duration wait) {
  last_heard_.clear();  // What has been read already is not the answer.
  const Time deadline = now() + wait;
  while (const auto mad = next(call, deadline - now())) {
    if (attribute_of(*mad) == attribute) return mad;
  }
  return std::nullopt;
}

void Prober::settle(Call& call, Duration wait) {
  listen(now() + wait, [] { return false; });
  call.inbox.clear();
  last_heard_.clear();
}

std::optional<mad::Packet> Prober::write_nothing(const Call& call, Psn psn) {
  if (!writes_whole_packets()) not_applicable("this transport carries no data; udp does");
  acknowledgement_.reset();
  last_sent_ = fmt::format("an empty RDMA WRITE to QP {} with PSN {}", call.their_qpn(), psn);
  transmit({.path = target_.path,
            .bth = {.opcode = mad::opcode(mad::Service::kRc, mad::Operation::kWriteOnly),
                    .destination_qp = call.their_qpn(),
                    .acknowledge_request = true,
                    .psn = psn}});
  listen(now() + patience(), [&] { return acknowledgement_.has_value(); });
  return acknowledgement_;
}

void Prober::judge(Grade grade, std::string got, std::string expected) const {
  throw Verdict{grade, last_sent_, std::move(got), std::move(expected)};
}

void Prober::require(bool holds, std::string got, std::string expected, Grade otherwise) const {
  if (!holds) judge(otherwise, std::move(got), std::move(expected));
}

void Prober::not_applicable(std::string why) {
  throw Verdict{.grade = Grade::kNotApplicable, .got = std::move(why)};
}

std::string Prober::last_heard() const {
  if (!last_heard_.empty()) return last_heard_;
  return port_.drops().bad_crc > bad_crcs_at_send_ ? "a packet with a wrong CRC" : "nothing";
}

}  // namespace fpgacm::check
