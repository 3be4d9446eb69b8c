#include "check/prober.hpp"

#include <algorithm>
#include <utility>

#include "host/private_data.hpp"
#include "mad/qp_rules.hpp"
#include "text/format.hpp"
#include "trace/printer.hpp"

namespace fpgacm::check {
namespace {

using mad::CmAttribute;

constexpr int kFarewells = 3;

CmAttribute attribute_of(const mad::Mad& mad) { return mad::cm_attribute(mad::header_of(mad)); }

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

}  // namespace

Qpn Call::their_qpn() const {
  return rep ? mad::qpn_of(*rep, mad::qp_type_of(req).value_or(QpType::kRc)) : Qpn{2};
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
  call.tid = std::uint64_t{random_.next()} << 32U | random_.next();
  const auto source_port = static_cast<std::uint16_t>(random_.next() | 0x8000U);
  // A header alone always fits.
  static_cast<void>(mad::assign(call.req.private_data,
                                host::with_ip_cm_header(target_.service, path, source_port, {})));
  return call;
}

void Prober::send_mad(Call& call, const mad::Mad& mad) {
  if (attribute_of(mad) == CmAttribute::kReq) call.open = true;
  last_sent_ = words_for(mad);
  last_heard_.clear();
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
  const auto datagram = mad::datagram_of(packet);
  if (!datagram || mad::header_of(datagram->mad).mgmt_class != mad::MadClass::kCm) return;
  const CommId id = addressee_of(datagram->mad);
  const auto call = std::find_if(calls_.begin(), calls_.end(),
                                 [&](const Call& each) { return each.req.local_comm_id == id; });
  last_heard_ =
      words_for(datagram->mad) + (call == calls_.end() ? ", which names no ID of ours" : "");
  if (call != calls_.end()) file(*call, datagram->mad);
}

void Prober::file(Call& call, const mad::Mad& mad) {
  const CmAttribute attribute = attribute_of(mad);
  if (attribute == CmAttribute::kMra) return;
  if (call.inbox.size() < kMaxInbox) call.inbox.push_back(mad);
  if (attribute == CmAttribute::kRep && !call.rep) call.rep = mad::decode_cm<mad::Rep>(mad);
  if (attribute == CmAttribute::kRep && call.confirmed) {
    transmit(mad::packet_of({.path = target_.path, .mad = mad_of(call, call.rtu())}));
  }
  if (attribute == CmAttribute::kRej) call.open = false;
  if (attribute != CmAttribute::kDreq || !call.answers_dreq) return;
  mad::Datagram drep{.path = target_.path};
  static_cast<void>(mad::encode_cm(call.drep(), mad::header_of(mad).tid, drep.mad));
  transmit(mad::packet_of(drep));
  call.open = false;
}

std::optional<mad::Mad> Prober::next(Call& call, Duration wait) {
  listen(now() + wait, [&] { return !call.inbox.empty(); });
  if (call.inbox.empty()) return std::nullopt;
  const mad::Mad mad = call.inbox.front();
  call.inbox.pop_front();
  return mad;
}

std::optional<mad::Mad> Prober::await(Call& call, CmAttribute attribute, Duration wait) {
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

std::optional<mad::Rej> Prober::knock(Call& call) {
  send(call, call.req);
  // A device that is full may take a second to make sure of it.
  const auto answer = next(call, target_.patience + std::chrono::seconds{1});
  if (answer && attribute_of(*answer) == CmAttribute::kRej)
    return mad::decode_cm<mad::Rej>(*answer);
  require(answer && attribute_of(*answer) == CmAttribute::kRep, last_heard(), "a REP or a REJ");
  return std::nullopt;
}

mad::Rep Prober::request(Call& call) {
  if (knock(call)) judge(Grade::kFail, last_heard(), "a REP");
  return *call.rep;
}

Call& Prober::establish(Call& call) {
  if (!call.rep) request(call);
  send(call, call.rtu());
  call.confirmed = true;
  return call;
}

void Prober::disconnect(Call& call) {
  send(call, call.dreq());
  const auto drep = expect<mad::Drep>(call);
  call.open = false;
  require(drep.local_comm_id == call.theirs(), last_heard(),
          fmt::format("local_comm_id={}", call.theirs()));
}

std::optional<mad::Packet> Prober::write_nothing(const Call& call, Psn psn) {
  if (!port_.port().carries_data) not_applicable("this transport carries no data; udp does");
  acknowledgement_.reset();
  last_sent_ = fmt::format("an empty RDMA WRITE to QP {} with PSN {}", call.their_qpn(), psn);
  transmit({.path = target_.path,
            .bth = {.opcode = mad::opcode(mad::Service::kRc, mad::Operation::kWriteOnly),
                    .destination_qp = call.their_qpn(),
                    .acknowledge_request = true,
                    .psn = psn}});
  listen(now() + target_.patience, [&] { return acknowledgement_.has_value(); });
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

std::string Prober::last_heard() const { return last_heard_.empty() ? "nothing" : last_heard_; }

void Prober::close_all() {
  const Duration wait = target_.patience / 4;
  for (Call& call : calls_) {
    call.answers_dreq = true;
    if (call.open && !call.rep) {
      mad::Rej cancel{call.req.local_comm_id, {}, mad::Rejected::kOther, 0, RejectReason::kTimeout};
      mad::set_ari(cancel, call.req.local_ca_guid);
      send(call, cancel);
    }
    for (int attempt = 0; attempt < kFarewells && call.open && call.rep; ++attempt) {
      send(call, call.dreq());
      if (await<mad::Drep>(call, wait)) break;
    }
    call.open = false;
  }
}

}  // namespace fpgacm::check
