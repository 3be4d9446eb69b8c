// Choosing and opening a Host's port.
#include <random>
#include <utility>

#include "host/access.hpp"
#include "host/core.hpp"
#include "transport/record.hpp"
#include "transport/udp.hpp"
#include "transport/umad.hpp"

namespace fpgacm {
namespace {

constexpr std::size_t kMostConnections = 1'000'000;

std::uint64_t boot_seed() {
  std::random_device entropy;
  return std::uint64_t{entropy()} << 32U | entropy();
}

}  // namespace

Result<Host> host::Access::open(std::unique_ptr<transport::Transport> transport,
                                const HostOptions& options) {
  if (options.max_connections == 0 || options.max_connections > kMostConnections) {
    return text::invalid_argument(
        fmt::format("max_connections must be from 1 to {}", kMostConnections));
  }
  if (!options.record.empty()) {
    auto recorded = transport::record(std::move(transport), options.record);
    if (!recorded) return recorded.error();
    transport = std::move(*recorded);
  }
  return Host{std::make_shared<Core>(std::move(transport), options, boot_seed())};
}

Result<Host> Host::open(const HostOptions& options) {
  if (options.backend == Backend::kEmbedded) {
    return text::invalid_argument(
        "a host on the embedded fabric comes from EmbeddedFabric::add_host");
  }
  if (options.backend == Backend::kUdp) {
    auto udp = transport::open_udp({options.bind});
    if (!udp) return udp.error();
    return host::Access::open(std::move(*udp), options);
  }
  if (options.backend != Backend::kAuto && options.backend != Backend::kUmad) {
    return Error{ErrorCode::kUnsupported,
                 fmt::format("there is no {} back end", to_string(options.backend)),
                 "Use --transport umad"};
  }
  auto umad = transport::open_umad({options.ca, options.port, options.bind, /*cm=*/false});
  if (!umad) return umad.error();
  HostOptions chosen = options;
  chosen.backend = Backend::kUmad;
  const host::Log log{options.log};
  log("using umad on {}", (*umad)->port().name);
  return host::Access::open(std::move(*umad), chosen);
}

}  // namespace fpgacm
