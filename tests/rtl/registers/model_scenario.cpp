// The same requests, sound and unsound, go to the RTL and to RegisterQp.
#include <cstring>

#include "fpga_ref/control/register_qp.hpp"
#include "rtl/registers/scenarios.hpp"
#include "text/format.hpp"

namespace fpgacm::board {
namespace {

using mad::Operation;

constexpr std::uint8_t kReadShift = 10;

bool is_read(const Held& held) {
  return mad::operation_of(held.packet.bth.opcode) == Operation::kReadRequest;
}

// The model answers a repeated READ with the count of messages that it had then, and the RTL with
// the present one. Either is right.
std::string words_of(const mad::Packet& answer, bool with_count) {
  const bool has_aeth = mad::operation_of(answer.bth.opcode) != Operation::kReadResponseMiddle;
  return fmt::format("opcode {:#x} PSN {} syndrome {:#x} MSN {} {}", answer.bth.opcode,
                     answer.bth.psn.value, has_aeth ? answer.aeth.syndrome : 0,
                     has_aeth && with_count ? answer.aeth.message_sequence_number : 0,
                     text::hex(answer.payload));
}

class Twins {
 public:
  Twins(Rig& rig, Mtu mtu, bool may_read)
      : rig_(rig), dice_(rig.host.dice), call_(rig.new_call(mtu)) {
    call_.req.initiator_depth = may_read ? 4 : 0;
    EXPECT_TRUE(rig.knock(call_));
    EXPECT_EQ(call_.rep.value().responder_resources, may_read ? 1 : 0);
    slot_.peer.path.mtu = mtu;
    slot_.peer.reads_served = may_read ? 1 : 0;
    slot_.comm_id = CommId{call_.window().rkey};
    slot_.starting_psn = call_.rep->starting_psn;
    next_psn_ = call_.psn;
    model_.start(slot_, {kWindow, kReadShift, 2}, kept_);
    give(Rig::write(call_, UINT64_MAX, {}).front());
  }

  void give_sound_request() {
    const auto size = 4 * dice_.one_of<std::uint32_t>({0, 1, 1, 64, 65, 256, dice_.below(257)});
    if (dice_.chance(50) && slot_.peer.reads_served > 0) {
      last_read_ = Rig::read(call_, address_for(size), size);
      return give_with_noise(*last_read_);
    }
    const std::uint32_t whole = size + (dice_.chance(25) ? dice_.one_of({1U, 2U}) * mtu() : 0);
    for (Held& packet : Rig::write(call_, address_for(whole), dice_.bytes(whole))) {
      packet.packet.bth.acknowledge_request = dice_.chance(30);
      give_with_noise(packet);
    }
  }

  static constexpr int kFaults = 16;

  /// And then hangs up.
  void give_fault(int fault) {
    const std::vector<Held> packets = faulty(fault);
    for (const Held& packet : packets) give(packet);
    ASSERT_TRUE(model_.has_failed());
    give(packets.back());
    repeat_read();
    // The model names address 0 for a packet that has none.
    if (fault < kFaults - 2) {
      EXPECT_EQ(rig_.identify().fault_address, model_.fault_address());
    }
    rig_.hang_up(call_);
  }

 private:
  [[nodiscard]] std::uint32_t mtu() const { return mtu_bytes(call_.req.path_mtu); }

  std::uint64_t address_for(std::uint32_t size) {
    return dice_.one_of<std::uint64_t>({0, kWindow - size, 4 * dice_.below((kWindow - size) / 4)});
  }

  std::vector<Held> faulty(int fault) {
    const auto changed = [&](std::size_t size, std::size_t index, auto change) {
      std::vector<Held> packets = Rig::write(call_, 8, dice_.bytes(size));
      packets.resize(index + 1);
      change(packets.back());
      return packets;
    };
    const auto as = [](Operation operation) {
      return
          [=](Held& held) { held.packet.bth.opcode = mad::opcode(mad::Service::kRc, operation); };
    };
    switch (fault) {
      case 0: return {Rig::read(call_, 0, 4)};  // It has agreed to no READs.
      case 1: return {Rig::read(call_, kWindow, 4)};
      case 2: return Rig::write(call_, kWindow - 4, dice_.bytes(8));
      case 3: return Rig::write(call_, std::uint64_t{1} << (16 + dice_.below(48)), dice_.bytes(4));
      case 4: return {Rig::read(call_, UINT64_MAX - 3, 8)};
      case 5: return {Rig::read(call_, 0, (1U << kReadShift) + 4)};
      case 6: return {Rig::read(call_, 2, 4)};
      case 7: return Rig::write(call_, kWindow - 3, dice_.bytes(dice_.one_of({3U, 4U})));
      case 8:
        return changed(4, 0, [&](Held& held) { held.packet.reth.rkey ^= 1U << dice_.below(32); });
      case 9: return changed(4, 0, [](Held& held) { held.payload.resize(8); });
      case 10: return changed(4, 0, [](Held& held) { held.payload.resize(3); });
      case 11: return changed(mtu(), 0, as(Operation::kWriteFirst));
      case 12:
        return changed(3 * std::size_t{mtu()}, 1,
                       [&](Held& held) { held.payload.resize(mtu() - 4); });
      case 13: return changed(mtu() + 4, 1, as(Operation::kWriteOnly));
      case 14: return changed(4, 0, as(Operation::kWriteLast));
      default: return changed(4, 0, as(Operation::kSendOnly));
    }
  }

  void give_with_noise(const Held& packet) {
    if (dice_.chance(15)) {
      for (int count = 0; count < 3; ++count) {
        Held early = packet;
        early.packet.bth.psn = Psn{(packet.packet.bth.psn.value + 1 + dice_.below(3)) & Psn::kMax};
        give(early);
      }
    }
    give(packet);
    if (dice_.chance(20)) give(packet);
    if (dice_.chance(20)) repeat_read();
  }

  // From any of its packets on, or from behind it; and perhaps for more than it had.
  void repeat_read() {
    if (!last_read_) return;
    Held again = *last_read_;
    const std::uint32_t skipped = dice_.below(2 + again.packet.reth.dma_length / mtu());
    again.packet.bth.psn = Psn{(again.packet.bth.psn.value + skipped) & Psn::kMax};
    again.packet.reth.dma_length -= std::min(skipped * mtu(), again.packet.reth.dma_length);
    if (dice_.chance(20)) again.packet.reth.dma_length += 4;
    const std::uint32_t behind = (next_psn_ - again.packet.bth.psn.value) & Psn::kMax;
    if (behind > 0 && behind < Psn::kMax / 2) give(again);
  }

  void give(const Held& request) {
    const bool is_repeat = is_read(request) && request.packet.bth.psn.value != next_psn_;
    const std::vector<Access> accesses = run_model(request);
    std::vector<std::string> expected;
    while (const auto answer = model_.poll_transmit())
      expected.push_back(words_of(*answer, !is_repeat));

    const std::size_t logged = rig_.slave.log.size();
    rig_.send_slowly(request.get());
    rig_.run_until([&] {
      return rig_.host.rx.frames.empty() && call_.answers.size() >= expected.size() &&
             rig_.slave.log.size() >= logged + accesses.size();
    });
    // What comes too late for this shows with the next request.
    std::vector<std::string> seen;
    for (const Held& answer : std::exchange(call_.answers, {}))
      seen.push_back(words_of(answer.get(), !is_repeat));
    const std::vector<Access> done(rig_.slave.log.begin() + static_cast<std::ptrdiff_t>(logged),
                                   rig_.slave.log.end());
    EXPECT_EQ(seen, expected);
    EXPECT_EQ(done, accesses);
    if (seen != expected || done != accesses) throw std::runtime_error("they have parted");
  }

  std::vector<Access> run_model(const Held& request) {
    const bool is_next = request.packet.bth.psn.value == next_psn_;
    const auto access = model_.handle(request.get());
    if (is_next && !model_.has_failed()) {
      const std::uint32_t size = is_read(request) ? request.packet.reth.dma_length : 0;
      next_psn_ = (next_psn_ + std::max(1U, (size + mtu() - 1) / mtu())) & Psn::kMax;
    }
    if (!access) return {};
    std::vector<Access> words;
    for (std::size_t at = 0; at < access->write.size() + access->read.size(); at += 4) {
      Access word{!access->write.empty(), static_cast<std::uint32_t>(access->address + at),
                  Slave::word_at(rig_.slave.log.size() + at / 4)};
      if (word.is_write)
        std::memcpy(&word.data, &access->write[at], 4);
      else
        std::memcpy(&access->read[at], &word.data, 4);
      words.push_back(word);
    }
    model_.finish(std::nullopt);
    return words;
  }

  Rig& rig_;
  Dice& dice_;
  Call& call_;
  ref::Slot slot_;
  ref::RegisterQp model_;
  Buffer kept_ = Buffer(1U << kReadShift);
  std::optional<Held> last_read_;
  std::uint32_t next_psn_ = 0;
};

}  // namespace

void answers_as_the_model_does(Rig& rig) {
  rig.slave.waits = 20;
  rig.host.stalls = 10;
  for (int fault = 0; fault < Twins::kFaults; ++fault) {
    SCOPED_TRACE(fault);
    const Mtu mtu =
        rig.host.dice.one_of({Mtu::k256, Mtu::k256, Mtu::k512, Mtu::k1024, Mtu::k2048, Mtu::k4096});
    Twins twins{rig, mtu, fault != 0};
    for (int request = 0; request < 8; ++request) twins.give_sound_request();
    twins.give_fault(fault);
  }
  EXPECT_EQ(rig.identify().register_errors, Twins::kFaults);
}

}  // namespace fpgacm::board
