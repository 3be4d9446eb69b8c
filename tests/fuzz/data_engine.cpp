// Any series of packets into a queue pair. Each buffer is an allocation of its own, so
// AddressSanitizer sees a write that leaves one, and memory that is only readable must not change.
#include <algorithm>
#include <utility>
#include <vector>

#include "fpga_ref/data/queue_pair.hpp"
#include "tape.hpp"

using namespace fpgacm;

namespace {

constexpr std::uint32_t kFirstPsn = 0xfffffe;
constexpr std::uint32_t kRegionStart = 0x1000;
constexpr std::uint32_t kRegionSize = 600;
constexpr std::uint32_t kInboxSize = 300;
constexpr std::uint32_t kMtu = 256;

// Of a packet that stands alone, is first, in the middle or last.
using Shapes = std::array<mad::Operation, 4>;
constexpr auto kMessages = [] {
  using enum mad::Operation;
  return std::array{
      Shapes{kWriteOnly, kWriteFirst, kWriteMiddle, kWriteLast},
      Shapes{kSendOnly, kSendFirst, kSendMiddle, kSendLast},
      Shapes{kReadResponseOnly, kReadResponseFirst, kReadResponseMiddle, kReadResponseLast}};
}();

// Sends sound messages that end where a buffer does, but for what the fuzzer changes. Packets that
// were random throughout would stop the QP long before they reached an edge.
class Sender {
 public:
  Sender(fuzz::Tape& tape, const QpAttributes& qp, Bytes noise)
      : tape_(tape), qp_(qp), noise_(noise) {}

  void hear(const mad::Packet& packet) {
    if (mad::operation_of(packet.bth.opcode) != mad::Operation::kReadRequest) return;
    response_psn_ = packet.bth.psn.value;
    owed_ = packet.reth.dma_length;
  }

  void send_message(ref::QueuePair& to) {
    const std::uint32_t owed = std::exchange(owed_, 0);
    const std::size_t kind = seldom(owed > 0 ? kResponse : tape_.byte() % 2) % kMessages.size();
    std::uint32_t& psn = kind == kResponse ? response_psn_ : request_psn_;
    const std::uint32_t length =
        tape_.near(owed > 0 ? owed : kLengths.at(tape_.byte() % kLengths.size()));
    const std::uint64_t address = tape_.near(kRegionStart + kRegionSize - length);
    const mad::Reth reth{std::uint64_t{seldom(0)} << 32U | address, seldom(1), seldom(length)};
    const std::uint32_t packets = std::clamp((length + kMtu - 1) / kMtu, 1U, 4U);
    for (std::uint32_t i = 0; i < packets; ++i) {
      const bool last = i + 1 == packets;
      const auto usual = kMessages.at(kind).at(i == 0 ? (last ? 0 : 1) : (last ? 3 : 2));
      const auto operation = static_cast<mad::Operation>(seldom(static_cast<unsigned>(usual)) % 24);
      const auto service = qp_.type == QpType::kUc ? mad::Service::kUc : mad::Service::kRc;
      to.handle({.path = qp_.path,
                 .bth = {.opcode = mad::opcode(service, operation),
                         .acknowledge_request = true,
                         .psn = Psn{seldom(psn++) & Psn::kMax}},
                 .reth = reth,
                 .aeth = {.syndrome = static_cast<std::uint8_t>(seldom(0))},
                 .payload = noise_.first(seldom(last ? length - i * kMtu : kMtu) % noise_.size())});
    }
  }

 private:
  static constexpr std::uint32_t kResponse = 2;
  static constexpr std::array kLengths{kRegionSize, kInboxSize, kMtu, 0U};

  std::uint32_t seldom(std::uint32_t usual) {
    const std::uint8_t choice = tape_.byte();
    if (choice < 224) return usual;
    return choice < 240 ? usual + choice - 232 : tape_.near(tape_.byte());
  }

  fuzz::Tape& tape_;
  const QpAttributes& qp_;
  Bytes noise_;
  std::uint32_t request_psn_ = kFirstPsn;
  std::uint32_t response_psn_ = kFirstPsn;
  std::uint32_t owed_ = 0;  ///< Bytes of a READ that has no response yet.
};

}  // namespace

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  using Memory = std::vector<std::uint8_t>;
  fuzz::Tape tape{{data, std::min<std::size_t>(size, 1024)}};
  Memory writable(kRegionSize), readable(kRegionSize), inbox(kInboxSize), local(kRegionSize);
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
  Sender sender{tape, attributes, noise};
  while (!tape.ended()) {
    const unsigned choice = tape.byte() % 8;
    if (choice < 4) sender.send_message(qp);
    if (choice == 4) static_cast<void>(qp.post_receive(0, inbox));
    if (choice == 5 || choice == 6)
      static_cast<void>(qp.post({static_cast<Work::Op>(tape.byte() % 3), 0, local}));
    if (choice == 7) qp.tick(tape.byte());
    while (const auto out = qp.poll_transmit()) {
      std::copy(out->payload.begin(), out->payload.end(), sent.begin());
      sender.hear(*out);
    }
    while (qp.poll_completion()) {
    }
  }
  fuzz::require(readable == Memory(kRegionSize));
  return 0;
}
