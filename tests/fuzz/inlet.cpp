// Any series of packets into an inlet, whose reader keeps chunks: a chunk must never change.
#include <deque>
#include <vector>

#include "data/inlet/receiver.hpp"
#include "data/qp/soft/engine_endpoint.hpp"
#include "tape.hpp"

using namespace fpgacm;

namespace {

constexpr std::uint32_t kSlot = 256;

data::InletTerms terms_from(fuzz::Tape& tape) {
  data::InletTerms terms{static_cast<Layout>(tape.byte() % 3), {kSlot, 3}, tape.byte() % 2 == 0};
  if (terms.layout == Layout::kSlots && tape.byte() % 2 == 0) terms.page_size = 1 + tape.byte();
  terms.slot_bits = tape.byte() % 3;
  terms.is_reliable = tape.byte() % 2 == 0;
  terms.sees_packets = tape.byte() % 2 == 0;
  return terms;
}

/// Mostly sound messages, each into the next slot.
class Board {
 public:
  Board(fuzz::Tape& tape, const QpAttributes& qp, Layout layout)
      : tape_(tape), qp_(qp), layout_(layout) {}

  void send_message(data::EngineEndpoint& to) {
    const std::uint32_t packets = 1 + tape_.byte() % 2;
    const std::uint32_t size = tape_.near(packets == 1 ? 200 : 0) % kSlot;
    const std::uint32_t slot = tape_.near(slot_++ % 3);
    const bool is_send = tape_.near(layout_ == Layout::kSends ? 1 : 0) == 1;
    const bool has_immediate = tape_.byte() < 200;
    payload_.assign(kSlot, tape_.byte());
    for (std::uint32_t i = 0; i < packets; ++i) {
      const bool is_last = i + 1 == packets;
      const ref::Segment segment{is_send ? Work::Op::kSend : Work::Op::kWrite, i == 0, is_last,
                                 is_last && has_immediate};
      const auto service = qp_.type == QpType::kUc ? mad::Service::kUc : mad::Service::kRc;
      to.take({.path = qp_.path,
               .bth = {.opcode = mad::opcode(service, ref::operation_of(segment)),
                       .psn = Psn{tape_.near(psn_++) & Psn::kMax}},
               .reth = {tape_.near(slot * kSlot), 0, (packets - 1) * kSlot + size},
               .immediate = {slot},
               .payload = Bytes{payload_}.first(is_last ? size : kSlot)});
    }
  }

 private:
  fuzz::Tape& tape_;
  const QpAttributes qp_;
  const Layout layout_;
  std::uint32_t psn_ = 0;
  std::uint32_t slot_ = 0;
  std::vector<std::uint8_t> payload_;
};

struct Kept {
  data::Piece piece;
  std::vector<std::uint8_t> bytes;
};

}  // namespace

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  fuzz::Tape tape{{data, std::min<std::size_t>(size, 1024)}};
  const data::InletTerms terms = terms_from(tape);
  const data::Depths depths = data::inlet_depths(terms, {.queue_depth = 8});
  QpAttributes qp{.type = terms.is_reliable ? QpType::kRc : QpType::kUc};
  qp.path.mtu = Mtu::k256;
  std::vector<std::uint8_t> memory(terms.shape.size());
  data::EngineEndpoint endpoint{Qpn{2}, qp.type, {depths.send, depths.receive, 0}, 1};
  const auto ring = endpoint.expose(memory, Access::kRemoteWrite, {.address = 0, .rkey = 0});
  const auto receiver =
      std::move(*data::InletReceiver::open(endpoint, *ring, terms, depths, [] { return 0U; }));
  fuzz::require(static_cast<bool>(endpoint.activate(qp)));

  Board board{tape, qp, terms.layout};
  data::InletQueue& queue = *receiver->queue();
  std::deque<Kept> kept;
  std::uint64_t offset = 0;
  while (!tape.ended()) {
    board.send_message(endpoint);
    if (tape.byte() < 200) receiver->catch_up(Time{});
    for (auto piece = *queue.lend(); piece; piece = *queue.lend()) {
      fuzz::require(piece->offset >= offset && !piece->bytes.empty());
      offset = piece->offset + piece->bytes.size();
      kept.push_back({*piece, {piece->bytes.begin(), piece->bytes.end()}});
    }
    for (; kept.size() > tape.byte() % 8U; kept.pop_front()) {
      // One that lies in the ring is at the mercy of a board that writes out of turn.
      fuzz::require(!terms.copies() ||
                    std::ranges::equal(kept.front().piece.bytes, kept.front().bytes));
      queue.give_back(kept.front().piece.loan);
    }
  }
  endpoint.stop();
  static_cast<void>(receiver->drain(Time{}));
  return 0;
}
