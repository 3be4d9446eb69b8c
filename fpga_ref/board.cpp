#include "fpga_ref/board.hpp"

#include <algorithm>

namespace fpgacm::ref {

std::optional<Arrival> Board::handle(Bytes frame) {
  const std::optional<mad::Packet> packet = port_->read(frame);
  if (!packet) return std::nullopt;
  // A subnet manager can lower the port's MTU at any time.
  device_.responder().set_mtu(std::min(mtu_, port_->state().mtu));
  return device_.handle(*packet);
}

void Board::tick(Ticks elapsed) {
  port_->tick(elapsed);
  device_.tick(elapsed);
}

Bytes Board::poll_frame(MutableBytes out) {
  // The port is asked again after each packet that it drops, since it may now want an ARP request.
  for (;;) {
    if (const Bytes own = port_->poll_frame(out); !own.empty()) return own;
    const std::optional<mad::Packet> packet = device_.poll_packet();
    if (!packet) return {};
    if (const Bytes frame = port_->write(*packet, out); !frame.empty()) return frame;
  }
}

Ticks Board::ticks_until_due() const {
  return std::min(port_->ticks_until_due(), device_.ticks_until_due());
}

}  // namespace fpgacm::ref
