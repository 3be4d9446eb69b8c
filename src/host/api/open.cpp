#include "host/api/open.hpp"

#include <cerrno>
#include <random>
#include <utility>

#include "host/api/access.hpp"
#include "host/api/open_link.hpp"
#include "host/backend/kernel/port.hpp"
#include "host/common/failures.hpp"
#include "host/core.hpp"
#include "os/fork.hpp"
#include "port/record/record.hpp"
#include "port/udp/udp.hpp"
#include "port/umad/choice.hpp"

namespace fpgacm {
namespace {

constexpr std::size_t kMostSlots = 1'000'000;

std::uint64_t boot_seed() {
  std::random_device entropy;
  return std::uint64_t{entropy()} << 32U | entropy();
}

port::UmadOptions umad_options(const HostOptions& options, bool cm) {
  const Exchange kind = options.exchange.kind;
  const bool is_exchange = kind == Exchange::kUdp || kind == Exchange::kPingpong;
  return {options.ca, options.port, options.bind, cm, options.towards, is_exchange};
}

bool falls_back_to_udp(const HostOptions& options, const port::PortChoice& choice) {
  return options.backend == Backend::kAuto && choice.suits_udp;
}

Result<std::unique_ptr<port::Transport>> open_udp(const HostOptions& options,
                                                  const std::optional<Error>& no_adapter,
                                                  bool is_shared = false) {
  if (!options.ca.empty() || options.port != 0) {
    return text::invalid_argument(
        "the udp transport has no adapter or port number",
        text::advice("Choose an interface by its address, with {}", OptionId::kBind));
  }
  const Gid* peer = options.towards ? std::get_if<Gid>(&*options.towards) : nullptr;
  auto udp = port::open_udp(
      {options.bind, peer != nullptr ? std::optional{*peer} : std::nullopt, is_shared});
  const bool peer_is_wrong =
      !udp && !options.bind && udp.error().code == ErrorCode::kInvalidArgument;
  // For an IP address, or no peer, how to get an adapter is no answer to who has the port.
  const bool port_is_busy =
      !udp && (peer != nullptr || !options.towards) &&
      (udp.error().code == ErrorCode::kCmClassTaken || udp.error().code == ErrorCode::kExhausted);
  if (!no_adapter || peer_is_wrong || port_is_busy) return udp;
  if (!udp) return host::neither(*no_adapter, udp.error());
  host::Log{options.log}("using udp, since {}", no_adapter->cause);
  return udp;
}

Result<Host> open_udp_host(HostOptions options, const std::optional<Error>& no_adapter = {}) {
  auto udp = open_udp(options, no_adapter, /*is_shared=*/true);
  if (!udp) return udp.error();
  options.backend = Backend::kUdp;
  auto opened = host::Access::open(std::move(*udp), options);
  if (opened && no_adapter) host::Access::core(*opened)->resolver().lack_adapter(*no_adapter);
  return opened;
}

// The kernel finds paths too, so a port whose umad device we cannot open is still of use.
Result<std::unique_ptr<port::Transport>> open_adapter(const HostOptions& options,
                                                      const port::UmadPort& port) {
  const port::UmadOptions wanted = umad_options(options, /*cm=*/false);
  if (options.backend == Backend::kKernel && !port.is_infiniband())
    return host::make_silent_port(port, wanted, host::no_sa(port.info));
  auto umad = port::open_umad(port, wanted);
  if (umad || options.backend == Backend::kUmad) return umad;
  return host::make_silent_port(port, wanted, umad.error());
}

Result<Host> open_link_host(HostOptions options) {
  auto link = host::open_link(options);
  if (!link) return link.error();
  options.backend = Backend::kLink;
  return host::Access::open(std::move(*link), options);
}

Result<host::BarePort> bare_port(Result<std::unique_ptr<port::Transport>> port, Backend backend,
                                 const HostOptions& options) {
  if (port && !options.record.empty())
    port = port::record(std::move(*port), options.record, options.overwrite_record);
  if (!port) return host::without_kernel_advice(port.error());
  return host::BarePort{std::move(*port), backend};
}

}  // namespace

Result<host::BarePort> host::open_bare_port(const HostOptions& options) {
  if (options.wants_link()) return bare_port(open_link(options), Backend::kLink, options);
  if (options.backend == Backend::kKernel || options.backend == Backend::kEmbedded) {
    return text::error(
        ErrorCode::kUnsupported,
        fmt::format("this command cannot run on the {} transport", to_string(options.backend)),
        text::advice("Use {}, {} or {}", OptionId::kTransportUmad, OptionId::kTransportUdp,
                     OptionId::kTransportLink));
  }
  if (options.backend == Backend::kUdp)
    return bare_port(open_udp(options, std::nullopt), Backend::kUdp, options);
  const port::UmadOptions wanted = umad_options(options, /*cm=*/true);
  const port::PortChoice choice = port::choose_port(wanted);
  if (falls_back_to_udp(options, choice))
    return bare_port(open_udp(options, choice.port.error()), Backend::kUdp, options);
  return bare_port(choice.port ? port::open_umad(*choice.port, wanted) : choice.port.error(),
                   Backend::kUmad, options);
}

Result<Path> host::resolve_on(port::Transport& port, const Peer& peer, const PathOptions& options,
                              Time deadline) {
  const Log log{{}};
  const auto resolver = std::make_unique<Resolver>(port, log, boot_seed());
  return await_resolver<Path>(port, *resolver, [&](const auto& done) {
    return resolver->resolve(peer, options, deadline, done);
  });
}

Result<Host> host::Access::open(std::unique_ptr<port::Transport> transport,
                                const HostOptions& options, std::optional<std::uint64_t> seed) {
  if (options.max_connections == 0 || options.max_connections > kMostSlots) {
    return text::invalid_argument(fmt::format("max_connections must be from 1 to {}", kMostSlots));
  }
  if (auto valid = Workers::check(options); !valid) return valid.error();
  if (!options.record.empty()) {
    auto recorded = port::record(std::move(transport), options.record, options.overwrite_record);
    if (!recorded) return recorded.error();
    transport = std::move(*recorded);
  }
  auto core = os::share_in_this_process(
      std::make_unique<Core>(std::move(transport), options, seed.value_or(boot_seed())));
  if (core->loop().wake_descriptor() < 0)
    return text::system_error("cannot make an eventfd", errno);
  if (options.own_thread) core->loop().start_thread();
  return Host{std::move(core)};
}

Result<Host> Host::open(const HostOptions& options) {
  if (options.backend == Backend::kEmbedded) {
    return text::invalid_argument(
        "a host on the embedded fabric comes from EmbeddedFabric::add_host");
  }
  if (options.wants_link()) return open_link_host(options);
  if (options.backend == Backend::kUdp) return open_udp_host(options);
  if (options.backend == Backend::kKernel && !options.record.empty()) return host::no_recording();
  const port::PortChoice choice = port::choose_port(umad_options(options, /*cm=*/false));
  if (falls_back_to_udp(options, choice)) return open_udp_host(options, choice.port.error());
  auto port = choice.port ? open_adapter(options, *choice.port) : choice.port.error();
  if (!port) return port.error();
  return host::Access::open(std::move(*port), options);
}

}  // namespace fpgacm
