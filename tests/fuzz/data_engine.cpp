// Any series of packets into a queue pair. Each buffer is an allocation of its own, so
// AddressSanitizer sees a write that leaves one, and memory that is only readable must not change.
#include <algorithm>
#include <vector>

#include "fpga_ref/queue_pair.hpp"
#include "tape.hpp"

using namespace fpgacm;

namespace {

constexpr std::uint32_t kFirstPsn = 0xfffffe;
constexpr std::uint32_t kRegionStart = 0x1000;
constexpr std::uint32_t kRegionSize = 600;

mad::Packet some_packet(fuzz::Tape& tape, const QpAttributes& qp, Bytes noise, std::uint32_t& psn) {
  const auto service = qp.type == QpType::kUc ? mad::Service::kUc : mad::Service::kRc;
  psn = tape.near(psn + 1);
  return {
      .path = qp.path,
      .bth = {.opcode = mad::opcode(service, static_cast<mad::Operation>(tape.byte() % 24)),
              .acknowledge_request = true,
              .psn = Psn{psn & Psn::kMax}},
      .reth = {std::uint64_t{tape.near(0)} << 32U | tape.near(kRegionStart), 1U + tape.byte() % 3,
               tape.near(std::array{kRegionSize, 256U, 512U, 0U}[tape.byte() % 4])},
      .aeth = {.syndrome = tape.byte()},
      .payload =
          noise.first(tape.near(tape.byte() % 2 == 0 ? 256 : kRegionSize % 256) % noise.size())};
}

}  // namespace

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  using Memory = std::vector<std::uint8_t>;
  fuzz::Tape tape{{data, std::min<std::size_t>(size, 1024)}};
  Memory writable(kRegionSize), readable(kRegionSize), inbox(300), local(kRegionSize);
  const Memory noise(1024, 0xee);
  const std::array regions{ref::Region{writable, kRegionStart, 1, Access::kRemoteWrite},
                           ref::Region{readable, kRegionStart, 2, Access::kRemoteRead}};
  const QpAttributes attributes{.type = tape.byte() % 4 == 3 ? QpType::kUc : QpType::kRc,
                                .remote_read = true,
                                .path = {.remote_lid = Lid{2}, .mtu = Mtu::k256},
                                .rq_psn = Psn{kFirstPsn},
                                .max_dest_rd_atomic = 2,
                                .sq_psn = Psn{kFirstPsn},
                                .max_rd_atomic = 2,
                                .retry_cnt = 2,
                                .rnr_retry = 2,
                                .timeout = 14};
  std::array<Work, 4> works;
  std::array<ref::Receive, 4> receives;
  ref::QueuePair qp;
  qp.lend_works(works);
  qp.lend_receives(receives);
  qp.lend_regions(regions);
  fuzz::require(qp.start(attributes, {}));
  Memory sent(mad::kMaxPayload);
  for (std::uint32_t psn = kFirstPsn - 1; !tape.ended();) {
    const unsigned choice = tape.byte() % 8;
    if (choice < 5) qp.handle(some_packet(tape, attributes, noise, psn));
    if (choice == 5) static_cast<void>(qp.post_receive(0, inbox));
    if (choice == 6) static_cast<void>(qp.post({static_cast<Work::Op>(tape.byte() % 3), 0, local}));
    if (choice == 7) qp.tick(tape.byte());
    while (const auto out = qp.poll_transmit())
      std::copy(out->payload.begin(), out->payload.end(), sent.begin());
    while (qp.poll_completion()) {
    }
  }
  fuzz::require(readable == Memory(kRegionSize));
  return 0;
}
