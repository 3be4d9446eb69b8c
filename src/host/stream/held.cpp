#include "host/stream/held.hpp"

#include <array>

#include "host/api/access.hpp"
#include "host/stream/connected.hpp"
#include "host/stream/wait.hpp"

namespace fpgacm::host {

Result<Stream> HeldStream::start(Host& host, const Peer& peer, const ReceiveOptions& options) {
  const std::shared_ptr<Core>& core = Access::core(host);
  if (core->loop().is_inherited()) return inherited_host();
  const Lock lock = core->lock();
  auto incoming = ConnectedStream::start(core, peer, options);
  if (!incoming) return incoming.error();
  (*incoming)->hold_connections();
  return Stream{std::move(*incoming)};
}

Result<Handshake> HeldStream::wait(Stream& stream, Milliseconds timeout) {
  auto& incoming = static_cast<ConnectedStream&>(*stream.incoming_);
  const auto has_news = [&] {
    return incoming.is_held() || incoming.reader().status().connected || stream.ready();
  };
  if (auto waited = wait_for(std::array{stream.incoming_.get()}, has_news, timeout); !waited)
    return waited.error();
  const Lock lock = incoming.core().lock();
  return Handshake{incoming.held(), incoming.last_attempt()};
}

void HeldStream::release(Stream& stream, const HeldConnection& held, const Result<>& leave) {
  const Lock lock = stream.incoming_->core().lock();
  static_cast<ConnectedStream&>(*stream.incoming_).release(held, leave);
}

}  // namespace fpgacm::host
