#include "tools/check/sink.hpp"

#include <algorithm>

#include "mad/ip_cm.hpp"
#include "mad/syndrome.hpp"
#include "text/format.hpp"

namespace fpgacm::check {
namespace {

// Eight slots, each for a message of several packets at any MTU.
constexpr std::uint8_t kSlotShift = 14;
constexpr std::uint64_t kRingSize = mad::kLeastSlots << kSlotShift;

}  // namespace

void Sink::offer_ring(Prober& host, Call& call) {
  if (judge::is_register_service(call.req.service_id)) return;  // The key has that place.
  call.req.primary.local_ack_timeout = host.target().beat;
  const mad::BufferRecord ring{
      .stream_version = mad::kStreamVersion,
      .takes_flags = true,  // As a host's ring does, so that the device sends as it will in use.
      .slot_shift = kSlotShift,
      .address = 0x7f00'0000'0000U | std::uint64_t{host.random() >> 12U} << 12U,
      .length = kRingSize,
      .rkey = host.random()};
  const std::size_t room = mad::consumer_data(call.req.service_id, call.req.private_data).size();
  static_cast<void>(mad::encode_at(ring, MutableBytes{call.req.private_data}.last(room)));
}

Call& Sink::connect(Prober& host, std::optional<Psn> first_psn) {
  host.need_data();
  Call& call = host.call();
  call.req.starting_psn = first_psn.value_or(call.req.starting_psn);
  call.is_for_data = true;
  offer_ring(host, call);
  if (host.knock(call))
    Prober::not_applicable("to a REQ that offers a buffer it answers " + host.last_heard());
  return host.establish(call);
}

Sink::Sink(Prober& host, std::optional<Psn> first_psn)
    : host_(host),
      call_(connect(host, first_psn)),
      flow_(trace::terms_of(Role::kPassive, call_.req, *call_.rep)),
      ring_(trace::terms_of(Role::kPassive, call_.req, *call_.rep).buffer),
      expected_(call_.req.starting_psn) {}

trace::Message Sink::message_of(const Logged& logged) {
  trace::Message message{.frame = ++packets_, .time = logged.time, .packet = logged.packet};
  message.packet.payload = logged.payload;
  return message;
}

std::optional<Logged> Sink::overhear(Duration wait) {
  std::optional<Logged> request = host_.next_request(call_, wait);
  if (!request) return request;
  const trace::Message message = message_of(*request);
  const Qpn qpn = message.packet.bth.destination_qp;
  host_.require(qpn == call_.req.local_qpn, fmt::format("data for QPN {}", qpn),
                fmt::format("the REQ's QPN, {}", call_.req.local_qpn));
  flow_.on_request(message, judge::check_packet(message.packet, message.frame, found_), found_);
  if (auto fault = ring_.against_record({message, 0})) found_.fault(std::move(*fault));
  host_.fail_on(found_);
  return request;
}

std::optional<Logged> Sink::next(Duration wait) {
  const Time deadline = host_.now() + wait;
  while (std::optional<Logged> request = overhear(deadline - host_.now())) {
    const trace::Position lead =
        trace::position_of(request->packet.bth.psn, expected_.value) - expected_.value;
    if (lead == 0) return request;
    if (lead < 0) answer(mad::syndrome::kAck, Psn{(expected_.value - 1) & Psn::kMax});
    if (lead > 0 && !has_asked_) refuse(mad::syndrome::kSequence);
    if (host_.now() >= deadline) break;
  }
  return std::nullopt;
}

Logged Sink::need_more() {
  if (has_asked_) return expect(fmt::format("PSN {}", expected_));
  bool& sends_none = host_.known().sends_no_data;
  std::optional<Logged> request = next(sends_none ? 2 * host_.beat() : host_.quiet_time());
  sends_none = packets_ == 0;
  if (request) return *request;
  if (has_asked_) return expect(fmt::format("PSN {}", expected_));
  if (const std::string dropped = host_.dropped(); !dropped.empty())
    host_.judge(Grade::kFail, dropped, "sound packets");
  Prober::not_applicable(packets_ == 0 ? "it sends no data to a host that offers a buffer record"
                                       : "it sends too little data for this");
}

Logged Sink::expect(std::string expected) {
  if (std::optional<Logged> request = next(host_.patience())) return *request;
  flow_.conclude({.time = host_.now() + trace::Flow::kLongSilence * 2, .hears_peer = true}, found_);
  host_.fail_on(found_);
  host_.judge(Grade::kFail, "no such packet", std::move(expected));
}

void Sink::accept(const Logged& request) {
  const mad::Bth& bth = request.packet.bth;
  const trace::Shape shape = trace::shape_of(bth.opcode);
  if (shape.verb > trace::Verb::kWrite)
    Prober::not_applicable("it asks for a READ or an atomic, which we do not serve");
  accept_in_silence();
  has_asked_ = false;
  if (shape.ends) ++messages_;
  if (shape.ends || bth.acknowledge_request) answer(mad::syndrome::kAck, bth.psn);
}

int Sink::accept_some(int most) {
  for (int count = 0; count < most; ++count) {
    std::optional<Logged> request = next(host_.beat());
    if (!request && has_asked_) request = expect(fmt::format("PSN {}", expected_));
    if (!request) return count;
    accept(*request);
  }
  return most;
}

void Sink::refuse(std::uint8_t syndrome) {
  has_asked_ = true;
  answer(syndrome, expected_);
}

void Sink::answer(std::uint8_t syndrome, Psn psn) {
  const mad::Packet packet{
      .bth = {.opcode = mad::opcode(mad::Service::kRc, mad::Operation::kAcknowledge), .psn = psn},
      .aeth = {syndrome, messages_}};
  host_.send_data(call_, packet);
  // What we refuse on purpose is no finding against the device.
  judge::Findings ours;
  flow_.on_response(message_of({host_.now(), packet}), judge::Fate::kTaken, ours);
}

}  // namespace fpgacm::check
