// The device as the receiver of data. An empty WRITE needs no R_Key, and changes nothing.
#include "mad/syndrome.hpp"
#include "text/format.hpp"
#include "tools/check/scenario.hpp"
#include "tools/trace/flows/terms.hpp"

namespace fpgacm::check {
namespace {

Psn nth_psn(const Call& call, std::uint32_t count) {
  return Psn{(call.rep->starting_psn.value + count) & Psn::kMax};
}

std::string answer_in_words(std::uint8_t syndrome, Psn psn) {
  const std::string kind =
      mad::syndrome::is_ack(syndrome) ? "an ACK" : fmt::format("NAK {:#04x}", syndrome);
  return fmt::format("{} of PSN {}", kind, psn);
}

void expect_answer(Prober& host, const std::optional<mad::Packet>& answer, std::uint8_t syndrome,
                   Psn psn, Grade otherwise = Grade::kFail) {
  const std::string expected = answer_in_words(syndrome, psn);
  host.require(answer.has_value(), host.last_heard(), expected, otherwise);
  const std::string got = answer_in_words(answer->aeth.syndrome, answer->bth.psn);
  host.require(got == expected, got, expected, otherwise);
}

// A connection on which one packet has been taken.
Call& flowing_call(Prober& host) {
  host.need_data();
  Call& call = host.establish();
  const auto answer = host.write_nothing(call, nth_psn(call, 0));
  if (!answer || !mad::syndrome::is_ack(answer->aeth.syndrome) ||
      answer->bth.psn != nth_psn(call, 0)) {
    Prober::not_applicable("it does not acknowledge a first WRITE: see first-data");
  }
  return call;
}

mad::Packet request_of(mad::Operation operation, Psn psn, Bytes payload) {
  return {.bth = {.opcode = mad::opcode(mad::Service::kRc, operation),
                  .acknowledge_request = true,
                  .psn = psn},
          .payload = payload};
}

constexpr mad::Octets<4> kFewBytes{1, 2, 3, 4};

const auto kReceiving = std::to_array<Scenario>({
    {"takes-pad-lengths", "A payload is padded to four bytes, and the BTH says by how many.",
     [](Prober& host) {
       Call& call = flowing_call(host);
       const auto buffer = trace::buffer_in(call.rep->private_data);
       for (std::uint32_t size = 1; size <= kFewBytes.size(); ++size) {
         const auto operation = buffer ? mad::Operation::kWriteOnly : mad::Operation::kSendOnly;
         mad::Packet packet =
             request_of(operation, nth_psn(call, size), Bytes{kFewBytes}.first(size));
         if (buffer) packet.reth = {buffer->address, buffer->rkey, size};
         const auto answer = host.ask_data(call, packet);
         if (!buffer && (!call.open || (answer && mad::syndrome::is_rnr(answer->aeth.syndrome)))) {
           Prober::not_applicable("its REP offers no buffer, and it wants no such SENDs");
         }
         expect_answer(host, answer, mad::syndrome::kAck, packet.bth.psn,
                       buffer ? Grade::kFail : Grade::kWarning);
       }
     }},

    {"takes-lost-packet",
     "A device that takes a packet out of turn has a hole in its data, and nobody knows.",
     [](Prober& host) {
       Call& call = flowing_call(host);
       const auto early = host.write_nothing(call, nth_psn(call, 2));
       // With no NAK, the host's timer mends it, only later.
       if (early) expect_answer(host, early, mad::syndrome::kSequence, nth_psn(call, 1));
       for (const std::uint32_t count : {1, 2}) {
         expect_answer(host, host.write_nothing(call, nth_psn(call, count)), mad::syndrome::kAck,
                       nth_psn(call, count));
       }
       host.require(early.has_value(), "nothing for a PSN that was ahead", "NAK 0x60",
                    Grade::kWarning);
     }},

    {"takes-lost-ack", "If an ACK is lost, the host sends its packet again and needs another.",
     [](Prober& host) {
       Call& call = flowing_call(host);
       for (const std::uint32_t count : {0, 1}) {
         expect_answer(host, host.write_nothing(call, nth_psn(call, count)), mad::syndrome::kAck,
                       nth_psn(call, count));
       }
     }},

    {"takes-wrong-rkey",
     "A host with the wrong R_Key must be told, and not believe that its data is stored.",
     [](Prober& host) {
       Call& call = flowing_call(host);
       const auto offered = trace::buffer_in(call.rep->private_data);
       const RemoteBuffer buffer = offered.value_or(RemoteBuffer{0x1000, host.random()});
       mad::Packet packet = request_of(mad::Operation::kWriteOnly, nth_psn(call, 1), kFewBytes);
       packet.reth = {buffer.address, ~buffer.rkey, kFewBytes.size()};
       expect_answer(host, host.ask_data(call, packet), mad::syndrome::kAccess, packet.bth.psn,
                     offered ? Grade::kFail : Grade::kWarning);
     }},
});

}  // namespace

std::span<const Scenario> receiving_scenarios() { return kReceiving; }

}  // namespace fpgacm::check
