// The whole device, with no I/O: frames in, frames out, a tick. After any input, drain it:
//
//   board.handle(frame);  // or tick
//   while (auto event = board.device().poll_event()) on_event(*event);
//   for (Bytes out; !(out = board.poll_frame(buffer)).empty();) send(out);
#pragma once

#include <optional>
#include <span>
#include <utility>

#include "fpga_ref/device.hpp"
#include "fpga_ref/link/port.hpp"

namespace fpgacm::ref {

class Board {
 public:
  /// As for `Device`. The port is borrowed, and decides what a frame is.
  Board(Port& port, const Config& config, std::span<Slot> slots, std::span<Channel> channels)
      : port_(&port), device_(config, slots, channels), mtu_(config.mtu) {}

  /// The frame is borrowed until the outputs are drained. Empty if it went no further than the
  /// port.
  std::optional<Arrival> handle(Bytes frame);
  void tick(Ticks elapsed);
  /// Returns the part of `out` that it filled. A frame that does not fit is lost, and counted.
  Bytes poll_frame(MutableBytes out);

  /// When to call `tick` and drain: 0 for now, `kNeverDue` for never.
  [[nodiscard]] Ticks ticks_until_due() const;
  Device& device() { return device_; }
  [[nodiscard]] const Port& port() const { return *port_; }
  /// For a port that wraps the one which this returns.
  Port& replace_port(Port& port) { return *std::exchange(port_, &port); }
  /// As configured; the port's may be lower.
  [[nodiscard]] Mtu mtu() const { return mtu_; }

 private:
  Port* port_;
  Device device_;
  Mtu mtu_;
};

}  // namespace fpgacm::ref
