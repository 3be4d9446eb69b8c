#include "tools/check/prober.hpp"

#include <algorithm>
#include <utility>

#include "host/common/private_data.hpp"
#include "judge/control.hpp"
#include "judge/headers.hpp"
#include "mad/ip_cm.hpp"
#include "mad/qp_rules.hpp"
#include "mad/syndrome.hpp"
#include "port/drop_log.hpp"
#include "text/format.hpp"
#include "tools/trace/flows/operations.hpp"
#include "tools/trace/printer.hpp"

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

bool shows_staleness(const mad::Mad& mad) {
  return attribute_of(mad) == CmAttribute::kDreq ||
         (attribute_of(mad) == CmAttribute::kRej &&
          mad::decode_cm<mad::Rej>(mad).reason == RejectReason::kStaleConnection);
}

// Though it does not name the call's ID where it should.
bool is_meant_for(const Call& call, const mad::Mad& mad) {
  const auto dreq = mad::decode_cm<mad::Dreq>(mad);
  if (dreq.local_comm_id == call.req.local_comm_id) return true;
  if (attribute_of(mad) == CmAttribute::kDreq)
    return call.rep && dreq.remote_qpn == call.req.local_qpn;
  return static_cast<std::uint32_t>(mad::header_of(mad).tid ^ call.tid) == 0;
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

Call& Prober::call(ServiceId service, std::optional<std::uint64_t> key) {
  const Path& path = target_.path;
  Call& call = calls_.emplace_back();
  call.req = {.local_comm_id = random_.comm_id(),
              .service_id = service,
              .local_ca_guid = port_.port().node_guid,
              .local_qpn = Qpn{2 + random_.next() % (Qpn::kMax - 2)},
              .responder_resources = 1,
              .initiator_depth = 1,
              .remote_cm_response_timeout = 20,
              .starting_psn = random_.psn(),
              .local_cm_response_timeout = kResponseTimeout,
              .retry_count = 7,
              .pkey = path.pkey,
              .path_mtu = path.mtu,
              .rnr_retry_count = 7,
              .max_cm_retries = 15,
              .primary = mad::to_wire<mad::ReqPath>(path, 15)};
  call.req.primary.local_ack_timeout = kAckTimeout;
  call.tid = std::uint64_t{random_.next()} << 32U | random_.next();
  const auto source_port = static_cast<std::uint16_t>(random_.next() | 0x8000U);
  mad::Octets<mad::KeyRecord::kSize> record{};
  if (key && judge::is_register_service(service))
    static_cast<void>(mad::encode_at(mad::KeyRecord{.key = *key}, record));
  // A header and a key always fit.
  static_cast<void>(mad::assign(call.req.private_data,
                                host::with_ip_cm_header(service, path, source_port, record)));
  if (target_.wants_af_ib) mad::rewrite_for_af_ib(service, path, call.req.private_data);
  return call;
}

void Prober::send_mad(Call& call, const mad::Mad& mad) {
  if (attribute_of(mad) == CmAttribute::kReq) call.open = true;
  if (call.rep && attribute_of(mad) != CmAttribute::kRtu) call.was_provoked = true;
  call.handshake.hear(mad, Role::kActive);
  note_sent(words_for(mad));
  send_aside(mad);
}

void Prober::note_sent(std::string words) {
  last_sent_ = std::move(words);
  last_heard_.clear();
  bad_crcs_at_send_ = port_.drops().bad_crc;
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
  if (mad::service_of(packet.bth.opcode) != mad::Service::kUd) return take_data(packet);
  if (packet.payload.size() != mad::kMadSize) return;
  mad::Mad mad;
  std::copy(packet.payload.begin(), packet.payload.end(), mad.begin());
  const mad::Header header = mad::header_of(mad);
  if (header.mgmt_class != mad::MadClass::kCm) return;
  const CommId id = addressee_of(mad);
  const auto call = std::find_if(calls_.begin(), calls_.end(),
                                 [&](const Call& each) { return each.req.local_comm_id == id; });
  last_heard_ = words_for(mad);
  heard_fault_ = {};
  if (judge::Findings found; judge::check_packet(packet, 0, found) == judge::Fate::kDropped)
    return note_fault(found, ", which a host drops");
  if (!mad::is_management(packet)) {
    last_heard_ += fmt::format(", which a host drops: it goes to QP {}", packet.bth.destination_qp);
    return;
  }
  if (attribute_of(mad) == CmAttribute::kDrep) known_.has_sent_drep = true;
  if (shows_staleness(mad)) ++signs_of_staleness_;
  if (call == calls_.end()) return take_stray(mad);
  call->handshake.take(mad, Role::kPassive, 0, found_);
  file(*call, mad);
}

void Prober::note_fault(const judge::Findings& found, std::string_view words) {
  last_heard_ += words;
  const judge::Finding* fault = found.first_fault();
  if (fault == nullptr) return;
  last_heard_ += fmt::format(": {}: {}", fault->code, fault->cause);
  heard_fault_ = fault->code;
  found_.fault(*fault);
}

void Prober::take_stray(const mad::Mad& mad) {
  judge::Findings found;
  const auto call =
      std::ranges::find_if(calls_, [&](const Call& each) { return is_meant_for(each, mad); });
  if (call != calls_.end()) call->handshake.take(mad, Role::kPassive, 0, found);
  note_fault(found, ", which names no ID of ours");
  // As Linux does. It may be of an earlier scenario, and the device must not wait on for that.
  const auto ids = mad::decode_cm<mad::Dreq>(mad);
  if (attribute_of(mad) == CmAttribute::kDreq)
    answer_dreq({ids.remote_comm_id, ids.local_comm_id}, mad);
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
  if (attribute != CmAttribute::kDreq) return;
  call.was_told_to_go = true;
  if (call.confirmed && !call.was_provoked && &call == &calls_.back()) has_had_unasked_dreq_ = true;
  if (!call.answers_dreq) return;
  answer_dreq(call.drep(), mad);
  call.open = false;
}

void Prober::answer_dreq(const mad::Drep& drep, const mad::Mad& dreq) {
  mad::Mad mad;
  static_cast<void>(mad::encode_cm(drep, mad::header_of(dreq).tid, mad));
  send_aside(mad);
}

void Prober::take_data(const mad::Packet& packet) {
  const mad::Operation operation = mad::operation_of(packet.bth.opcode);
  if (mad::is_response(operation)) {
    response_bytes_.assign(packet.payload.begin(), packet.payload.end());
    acknowledgement_ = packet;
    acknowledgement_->payload = response_bytes_;
  }
  if (mad::is_response(operation) || requests_.size() == kMaxRequests) return;
  // What an earlier connection still had under way comes ahead of the REP.
  if (!has_had_rep()) return;
  requests_.push_back({now(), packet, {packet.payload.begin(), packet.payload.end()}});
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
  heard_fault_ = {};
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
  requests_.clear();
  last_heard_.clear();
}

// Before a scenario does anything that could be taken for the cause of a DREQ.
bool Prober::stays(const Call& call) {
  listen(now() + beat(), [&] { return call.was_told_to_go || !requests_.empty(); });
  return !call.was_told_to_go;
}

void Prober::need_packets() const {
  if (!writes_whole_packets()) not_applicable("this transport carries no data; udp does");
}

void Prober::need_data() const {
  need_packets();
  if (judge::is_register_service(target_.service))
    not_applicable("this service is of registers, which have their own scenarios");
}

void Prober::send_data(const Call& call, mad::Packet packet) {
  packet.path = target_.path;
  packet.bth.destination_qp = call.their_qpn();
  if (!packet.payload.empty() || !mad::syndrome::is_ack(packet.aeth.syndrome))
    calls_.back().was_provoked = true;
  const bool is_read = mad::operation_of(packet.bth.opcode) == mad::Operation::kReadRequest;
  std::string what =
      mad::is_response(mad::operation_of(packet.bth.opcode))
          ? fmt::format("{} {:#04x}", mad::syndrome::is_ack(packet.aeth.syndrome) ? "ACK" : "NAK",
                        packet.aeth.syndrome)
          : fmt::format(
                "a {} of {}", trace::operation_name(packet.bth.opcode),
                judge::counted(is_read ? packet.reth.dma_length : packet.payload.size(), "byte"));
  if (judge::is_register_service(call.req.service_id))
    what += fmt::format(" at {:#x}", packet.reth.virtual_address);
  note_sent(fmt::format("{} to QP {} with PSN {}", what, call.their_qpn(), packet.bth.psn));
  transmit(packet);
}

std::optional<mad::Packet> Prober::ask_data(const Call& call, const mad::Packet& packet,
                                            std::optional<Duration> wait) {
  acknowledgement_.reset();
  send_data(call, packet);
  listen(now() + wait.value_or(patience()),
         [&] { return acknowledgement_.has_value() || !call.open; });
  // An ACK may have been sent just ahead of the DREQ, or just behind it.
  listen(now() + beat(), [&] { return acknowledgement_.has_value() || call.open; });
  return acknowledgement_;
}

std::optional<Logged> Prober::next_request(const Call& call, Duration wait) {
  listen(now() + wait, [&] { return !requests_.empty() || !call.open; });
  if (requests_.empty()) return std::nullopt;
  Logged request = std::move(requests_.front());
  requests_.pop_front();
  return request;
}

std::optional<mad::Packet> Prober::write_nothing(const Call& call, Psn psn) {
  return ask_data(call,
                  {.bth = {.opcode = mad::opcode(mad::Service::kRc, mad::Operation::kWriteOnly),
                           .acknowledge_request = true,
                           .psn = psn}});
}

void Prober::judge(Grade grade, std::string got, std::string expected) const {
  const std::string_view cause = got == last_heard_ ? heard_fault_ : "";
  blame(cause, grade, std::move(got), std::move(expected));
}

void Prober::blame(std::string_view cause, Grade grade, std::string got,
                   std::string expected) const {
  throw Verdict{grade, last_sent_, std::move(got), std::move(expected), std::string{cause}};
}

void Prober::hold_to(std::initializer_list<std::string_view> codes) const {
  for (const judge::Severity severity : {judge::Severity::kFault, judge::Severity::kNote}) {
    for (const judge::Finding& each : found_.findings) {
      if (each.severity != severity || std::ranges::count(codes, each.code) == 0) continue;
      blame(each.code, severity == judge::Severity::kFault ? Grade::kFail : Grade::kWarning,
            fmt::format("{}: {}", each.code, each.cause), each.fix);
    }
  }
}

void Prober::fail_on(const judge::Findings& found) const {
  if (const judge::Finding* fault = found.first_fault())
    blame(fault->code, Grade::kFail, fmt::format("{}: {}", fault->code, fault->cause), fault->fix);
}

bool Prober::has_had_rep() const {
  return std::ranges::any_of(calls_, [](const Call& call) { return call.rep.has_value(); });
}

bool Prober::has_had_dreq() const { return std::ranges::any_of(calls_, &Call::was_told_to_go); }

void Prober::require(bool holds, std::string got, std::string expected, Grade otherwise) const {
  if (!holds) judge(otherwise, std::move(got), std::move(expected));
}

void Prober::not_applicable(std::string why) {
  throw Verdict{.grade = Grade::kNotApplicable, .got = std::move(why)};
}

std::string Prober::last_heard() const {
  if (!last_heard_.empty()) return last_heard_;
  const std::string words = dropped();
  return words.empty() ? "nothing" : words;
}

std::string Prober::dropped() const {
  const std::string words = port::words_for(drops());
  if (!words.empty()) return "nothing that a host takes: " + words;
  return port_.drops().bad_crc > bad_crcs_at_send_ ? "a packet with a wrong CRC" : "";
}

}  // namespace fpgacm::check
