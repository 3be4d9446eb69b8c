// A board that streams, and whose registers are a bus that logs every word that is touched.
#pragma once

#include <cstdint>
#include <cstring>
#include <memory>
#include <optional>
#include <utility>
#include <vector>

#include "data/qp/tick_clock.hpp"
#include "fpga_ref/control/identity.hpp"
#include "fpga_ref/control/registers.hpp"
#include "port/fabric/fabric.hpp"
#include "port/wrapper.hpp"
#include "sim/device/device.hpp"
#include "support/must.hpp"

namespace fpgacm::test {

struct Touch {
  bool is_write = false;
  std::uint64_t address = 0;
  std::uint32_t word = 0;  ///< A read gives its own place in the log, so no two give the same.

  friend bool operator==(const Touch&, const Touch&) = default;
};

/// It is the port of a SoftDevice, and keeps back what is for the registers.
class BusBoard final : public port::Wrapper, public fabric::Party {
 public:
  static constexpr std::uint64_t kSize = 0x10000;
  static constexpr std::uint64_t kHole = 0xf000;  ///< The one word at which the bus fails.
  static constexpr std::uint64_t kKey = 0xfeed'0000'0000'0001;

  BusBoard(fabric::Fabric& fabric, Guid guid, Mtu mtu, std::uint8_t read_shift, std::uint64_t seed)
      : Wrapper(must(fabric.add_port({.port_guid = guid, .mtu = mtu}))),
        fabric_(fabric),
        kept_(slots_.size() << read_shift),
        registers_(ref::Registers::cm_config({.ca_guid = guid, .seed = seed, .mtu = mtu}, 1),
                   {.window = {kSize, read_shift, 2}, .key = kKey},
                   {slots_, channels_, kept_.data()}) {
    device::Options options{.slots = 1, .seed = seed};
    options.run(App::send_pattern());
    device_ = must(device::SoftDevice::create(*this, options));
    fabric_.attach(*this, guid);
  }
  ~BusBoard() override { fabric_.detach(*this); }

  void service() override {
    registers_.tick(clock_.advance(now()));
    drain();
    must(device_->service());
  }
  [[nodiscard]] Time next_deadline() const override {
    return std::min(device_->next_deadline(), clock_.deadline_in(registers_.ticks_until_due()));
  }

  std::optional<mad::Packet> receive() override {
    std::optional<mad::Packet> packet;
    while ((packet = inner().receive()) && (tell(*packet) || registers_.handle(*packet))) drain();
    return packet;
  }

  [[nodiscard]] mad::Identity identity() const {
    mad::Identity told = device_->identity();
    registers_.describe(told);
    return told;
  }

  std::vector<Touch> log;

 private:
  bool tell(const mad::Packet& packet) {
    const std::optional<mad::Datagram> datagram = mad::datagram_of(packet);
    if (!datagram || !ref::asks_identity(*datagram)) return false;
    must(send(mad::packet_of(ref::answer_identity(*datagram, identity()))));
    return true;
  }

  void drain() {
    while (registers_.poll_event()) {
    }
    if (const auto access = registers_.poll_access()) registers_.finish(touch(*access));
    while (const auto packet = registers_.poll_packet()) must(send(*packet));
  }

  std::optional<std::uint64_t> touch(const ref::BusAccess& access) {
    for (std::size_t at = 0; at < access.write.size() + access.read.size(); at += 4) {
      Touch each{!access.write.empty(), access.address + at,
                 static_cast<std::uint32_t>(log.size())};
      if (each.address == kHole) return kHole;
      if (each.is_write) std::memcpy(&each.word, &access.write[at], 4);
      if (!each.is_write) std::memcpy(&access.read[at], &each.word, 4);
      log.push_back(each);
    }
    return std::nullopt;
  }

  fabric::Fabric& fabric_;
  std::vector<ref::Slot> slots_{2};
  std::vector<ref::RegisterChannel> channels_{2};
  std::vector<std::uint8_t> kept_;
  ref::Registers registers_;
  data::TickClock clock_{std::chrono::milliseconds{1}, now()};
  std::unique_ptr<device::SoftDevice> device_;
};

}  // namespace fpgacm::test
