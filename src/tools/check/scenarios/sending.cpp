// The device as the sender of data, into a ring that our REQ offers.
#include "mad/syndrome.hpp"
#include "text/format.hpp"
#include "tools/check/scenario.hpp"
#include "tools/check/sink.hpp"

namespace fpgacm::check {
namespace {

using namespace std::chrono_literals;

constexpr int kSomePackets = 24;

// Only a SEND, or a WRITE with immediate data, can find the receiver not ready.
bool needs_receive(const mad::Packet& packet) {
  const trace::Shape shape = trace::shape_of(packet.bth.opcode);
  return shape.verb == trace::Verb::kSend ? shape.starts
                                          : mad::extensions_of(packet.bth.opcode).immediate;
}

std::string again(Psn psn) { return fmt::format("PSN {} again, and what followed it", psn); }

// All that the device had sent behind a packet that was not taken must come again too.
void expect_all_again(Sink& sink, Psn last_sent) {
  for (bool done = false; !done;) {
    done = sink.expected() == last_sent;
    sink.accept(sink.expect(again(sink.expected())));
  }
}

// Lets a burst pass unanswered, and gives its last PSN.
Psn end_of_burst(Prober& host, Sink& sink, Psn last) {
  for (int count = 0; count < kSomePackets; ++count) {
    const auto request = sink.overhear(host.beat() / 4);
    if (!request) break;
    if (trace::position_of(request->packet.bth.psn, last.value) > last.value)
      last = request->packet.bth.psn;
  }
  return last;
}

const auto kSending = std::to_array<Scenario>({
    {"sends-first-write",
     "A host drops or refuses a WRITE whose PSN, QPN, R_Key, address, length or padding is wrong.",
     [](Prober& host) {
       Sink sink{host};
       sink.accept(sink.need_more());
       sink.accept_some(4 * kSomePackets);
     }},

    {"sends-psn-wrap",
     "After 0xffffff comes 0. A host chooses the first PSN, so that can be at once.",
     [](Prober& host) {
       Sink sink{host, Psn{Psn::kMax - 1}};
       for (int count = 0; count < 4; ++count) sink.accept(sink.need_more());
     }},

    {"sends-lost-packet", "After a loss the host drops all else until the lost packet comes again.",
     [](Prober& host) {
       Sink sink{host};
       sink.accept(sink.need_more());
       const Psn last = end_of_burst(host, sink, sink.need_more().packet.bth.psn);
       sink.refuse(mad::syndrome::kSequence);
       expect_all_again(sink, last);
     }},

    {"sends-lost-ack", "If the last ACK is lost, only the device's timer can mend that.",
     [](Prober& host) {
       Sink sink{host};
       const Psn first = sink.need_more().packet.bth.psn;
       const Time deadline = host.now() + host.patience();
       std::optional<Logged> request;
       do {
         request = sink.overhear(deadline - host.now());
       } while (request && request->packet.bth.psn != first && host.now() < deadline);
       host.require(request && request->packet.bth.psn == first, "no packet a second time",
                    fmt::format("PSN {} again after the REQ's ACK timeout, {}", first,
                                text::duration(host.beat())));
       sink.accept(*request);
       sink.accept_some(kSomePackets);
     }},

    {"sends-rnr",
     "A host that is behind says 'not ready', and drops that packet and all behind it.",
     [](Prober& host) {
       constexpr std::uint8_t kTimerCode = 22;
       constexpr Duration kTimer = 20480us;
       Sink sink{host};
       Logged request = sink.need_more();
       for (int count = 0; !needs_receive(request.packet); ++count) {
         if (count == 4 * kSomePackets)
           Prober::not_applicable("none of its packets needs a receive");
         sink.accept(request);
         request = sink.need_more();
       }
       const Psn last = end_of_burst(host, sink, request.packet.bth.psn);
       // Twice, since a repeat by its own timer may cross a NAK.
       Duration waited{};
       for (int count = 0; count < 2; ++count) {
         sink.refuse(mad::syndrome::kRnr | kTimerCode);
         const Time refused = host.now();
         request = sink.expect(again(sink.expected()));
         waited = std::max(waited, request.time - refused);
       }
       sink.accept(request);
       if (request.packet.bth.psn != last) expect_all_again(sink, last);
       host.require(waited >= kTimer / 2, "it again after " + text::duration(waited),
                    "a wait of the NAK's timer, " + text::duration(kTimer), Grade::kWarning);
     }},

    {"sends-refused",
     "After a NAK for its R_Key the host's QP is dead. A device that sends on hides that from its "
     "user.",
     [](Prober& host) {
       Sink sink{host};
       sink.need_more();
       sink.refuse(mad::syndrome::kAccess);
       host.settle(sink.call(), host.beat());
       host.require(!host.next_request(sink.call(), host.quiet_time()), "more data", "no more",
                    Grade::kWarning);
     }},
});

}  // namespace

std::span<const Scenario> sending_scenarios() { return kSending; }

}  // namespace fpgacm::check
