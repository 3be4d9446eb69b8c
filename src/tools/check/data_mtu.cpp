#include "tools/check/data_mtu.hpp"

#include <vector>

#include "judge/mtu.hpp"
#include "mad/syndrome.hpp"
#include "text/format.hpp"
#include "tools/check/sink.hpp"

namespace fpgacm::check {
namespace {

constexpr std::string_view kCause = "data_path_mtu";
constexpr std::uint64_t kEnoughPackets = 8;

enum class Reception : std::uint8_t { kTaken, kRefused, kUnknown };

Call& call_with(Prober& host, Mtu mtu) {
  Call& call = host.call();
  call.req.path_mtu = mtu;
  return call;
}

bool connect(Prober& host, Call& call) {
  call.is_for_data = true;
  if (!call.rep) host.ask(call, host.patience());
  if (call.rep) host.establish(call);
  return call.rep.has_value();
}

// Sends the start of a message that never ends, so that no application gets it.
Reception offer_first_packet(Prober& host, Call& call, std::size_t size, Duration wait) {
  if (!connect(host, call)) return Reception::kUnknown;
  const auto buffer = trace::buffer_in(call.rep->private_data);
  const auto operation = buffer ? mad::Operation::kWriteFirst : mad::Operation::kSendFirst;
  const std::vector<std::uint8_t> payload(size);
  mad::Packet packet{.bth = {.opcode = mad::opcode(mad::Service::kRc, operation),
                             .acknowledge_request = true,
                             .psn = call.rep->starting_psn},
                     .payload = payload};
  if (buffer) packet.reth = {buffer->address, buffer->rkey, static_cast<std::uint32_t>(2 * size)};
  const auto answer = host.ask_data(call, packet, wait);
  host.hang_up(call);
  if (answer && mad::syndrome::is_ack(answer->aeth.syndrome)) return Reception::kTaken;
  return answer && mad::syndrome::is_rnr(answer->aeth.syndrome) ? Reception::kUnknown
                                                                : Reception::kRefused;
}

// A refusal alone proves nothing: it may want no such message, or have too small a buffer. But only
// a check against some MTU refuses the smallest packet and takes a larger one.
void check_receiver(Prober& host, Call& call) {
  const Mtu asked = call.req.path_mtu;
  const auto refuses_smallest = [&](Call& on, Duration wait) {
    return offer_first_packet(host, on, judge::kLeastPathMtu, wait) == Reception::kRefused;
  };
  if (!refuses_smallest(call, host.beat())) return;
  const std::size_t most = mtu_bytes(host.target().path.mtu);
  for (std::size_t size = 2 * judge::kLeastPathMtu; size <= most; size *= 2) {
    if (size == mtu_bytes(asked) ||
        offer_first_packet(host, call_with(host, asked), size, host.beat()) != Reception::kTaken) {
      continue;
    }
    if (!refuses_smallest(call_with(host, asked), host.patience())) return;  // It was only slow.
    throw Verdict{
        Grade::kFail,
        fmt::format("a REQ for MTU {}, and then FIRST packets of several sizes", mtu_bytes(asked)),
        fmt::format("a REP, but its data path takes those of {} bytes and not of {}", size,
                    judge::kLeastPathMtu),
        fmt::format("the REQ's MTU in its data path, or REJ 26 that names {}", size),
        std::string{kCause}};
  }
}

// It only listens, and only for the size: the link may not carry packets of this MTU, and all else
// about them is for the scenarios of a sender.
void check_sender(Prober& host, Call& call) {
  Sink::offer_ring(host, call);
  if (!connect(host, call)) return;
  trace::Flow flow{trace::terms_of(Role::kPassive, call.req, *call.rep)};
  judge::Findings found;
  for (std::uint64_t count = 1; count <= kEnoughPackets; ++count) {
    const auto request = host.next_request(call, host.beat() / 2);
    if (!request) break;
    if (request->packet.bth.destination_qp != call.req.local_qpn) continue;
    trace::Message message{.frame = count, .time = request->time, .packet = request->packet};
    message.packet.payload = request->payload;
    flow.on_request(message, judge::Fate::kTaken, found);
  }
  for (const judge::Finding& each : found.findings) {
    if (each.code != "data_above_mtu" && each.code != "data_below_mtu") continue;
    host.blame(kCause, Grade::kFail, fmt::format("{}: {}", each.code, each.cause),
               "packets of the REQ's MTU, or REJ 26 that names its own");
  }
}

}  // namespace

void expect_data_path_to_follow(Prober& host, Call& call) {
  if (!host.writes_whole_packets() || judge::is_register_service(call.req.service_id)) return;
  check_receiver(host, call);
  check_sender(host, call_with(host, call.req.path_mtu));
}

}  // namespace fpgacm::check
