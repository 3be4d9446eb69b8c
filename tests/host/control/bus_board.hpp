// A board on the embedded fabric whose registers are behind a bus that a test can see and break.
#pragma once

#include <algorithm>
#include <array>
#include <functional>
#include <map>
#include <vector>

#include "data/qp/tick_clock.hpp"
#include "fpga_ref/control/registers.hpp"
#include "mad/cm_codec.hpp"
#include "mad/sidr.hpp"
#include "port/fabric/fabric.hpp"
#include "support/must.hpp"

namespace fpgacm {

/// Its bus has 32-bit words. A READ has at most 256 bytes.
class BusBoard final : public fabric::Party {
 public:
  static constexpr std::size_t kSize = 256 << 10;

  BusBoard(fabric::Fabric& wire, Guid guid, std::uint64_t seed = 1, Guid ca_guid = {})
      : wire_(wire),
        port_(test::must(wire.add_port({.port_guid = guid}))),
        clock_(std::chrono::milliseconds{1}, wire.now()),
        registers_(ref::Registers::cm_config(
                       {.ca_guid = ca_guid != Guid{} ? ca_guid : guid, .seed = seed}, 0),
                   {.window = {.size = kSize, .read_shift = 8, .word_shift = 2}},
                   {slots_, channels_, kept_.data()}) {
    wire.attach(*this, guid);
  }
  ~BusBoard() override { wire_.detach(*this); }

  void service() override {
    registers_.tick(clock_.advance(wire_.now()));
    drain();
    while (const auto packet = port_->receive()) {
      if (!registers_.handle(*packet)) answer_lookup(*packet);
      drain();
    }
  }
  [[nodiscard]] Time next_deadline() const override {
    return clock_.deadline_in(registers_.ticks_until_due());
  }
  void hang_up() { registers_.responder().disconnect(0); }

  std::vector<std::uint8_t> memory = std::vector<std::uint8_t>(kSize);
  std::map<std::uint64_t, int> reads;  ///< Of each word.
  std::map<std::uint64_t, int> writes;
  std::optional<std::uint64_t> bad_word;
  /// Each may change the private data on its way out.
  std::function<void(MutableBytes)> on_rep = [](MutableBytes) {};
  std::function<void(MutableBytes)> on_identity = [](MutableBytes) {};

 private:
  void drain() {
    while (registers_.poll_event()) {
    }
    if (const auto access = registers_.poll_access()) registers_.finish(run(*access));
    while (auto packet = registers_.poll_packet()) {
      auto datagram = mad::datagram_of(*packet);
      if (datagram && mad::cm_attribute(datagram->mad) == mad::Rep::kAttribute) {
        on_rep(MutableBytes{datagram->mad}.last(sizeof(mad::Rep::private_data)));
        packet = mad::packet_of(*datagram);
      }
      test::must(port_->send(*packet));
    }
  }

  std::optional<std::uint64_t> run(const ref::BusAccess& access) {
    for (std::size_t at = 0; at < access.read.size() + access.write.size(); at += 4) {
      const std::uint64_t address = access.address + at;
      if (address == bad_word) return address;
      ++(access.read.empty() ? writes : reads)[address];
      if (access.read.empty()) std::copy_n(&access.write[at], 4, &memory[address]);
      if (access.write.empty()) std::copy_n(&memory[address], 4, &access.read[at]);
    }
    return std::nullopt;
  }

  void answer_lookup(const mad::Packet& packet) {
    const auto request = mad::datagram_of(packet);
    if (!request || mad::cm_attribute(request->mad) != mad::SidrReq::kAttribute) return;
    mad::Identity identity;
    registers_.describe(identity);
    mad::SidrRep rep{.request_id = mad::decode_cm<mad::SidrReq>(request->mad).request_id};
    static_cast<void>(mad::encode_at(identity, rep.private_data));
    on_identity(rep.private_data);
    const mad::Datagram reply = mad::sidr_reply(*request, rep);
    test::must(port_->send(mad::packet_of(reply)));
  }

  fabric::Fabric& wire_;
  std::unique_ptr<port::Transport> port_;
  data::TickClock clock_;
  std::array<ref::Slot, 1> slots_{};
  std::array<ref::RegisterChannel, 1> channels_{};
  std::array<std::uint8_t, 256> kept_{};
  ref::Registers registers_;
};

}  // namespace fpgacm
