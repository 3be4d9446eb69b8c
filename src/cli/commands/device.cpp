#include "sim/device/device.hpp"

#include <algorithm>
#include <functional>
#include <utility>

#include "cli/command.hpp"
#include "cli/listener.hpp"
#include "cli/options/apps.hpp"
#include "cli/options/names.hpp"
#include "cli/options/shared.hpp"
#include "cli/reports/datagrams.hpp"
#include "cli/reports/report.hpp"
#include "cli/signals.hpp"
#include "text/format.hpp"
#include "text/register_number.hpp"
#include "text/reject_text.hpp"
#include "tools/bare/port.hpp"

namespace fpgacm::cli {
namespace {

using port::Transport;

// Each message looks at every slot, as hardware would at once, so more of them cost time here.
constexpr std::size_t kDeviceSlots = 64;

std::string summary_of(const ref::Counters& count) {
  return fmt::format(
      "{} connections opened, {} established, {} messages sent again\n"
      "  rejected: service {}, QP type {}, QPN {}, MTU {}, stale {}, full {}\n"
      "  dropped: malformed {}, unsupported {}, unknown {}, wrong QPN {}, unexpected {}",
      count.opened, count.established, count.retransmitted, count.rejected_service,
      count.rejected_qp_type, count.rejected_qpn, count.rejected_mtu, count.rejected_stale,
      count.rejected_full, count.dropped_malformed, count.dropped_unsupported,
      count.dropped_unknown, count.dropped_wrong_qpn, count.dropped_unexpected);
}

std::string summary_of(std::uint64_t lookups, const ref::UdCounters& count) {
  return fmt::format(
      "{} lookups answered, {} datagrams received, {} sent\n"
      "  dropped: malformed {}, wrong QPN {}, wrong Q_Key {}, too long {}",
      lookups, count.received, count.sent, count.dropped_malformed, count.dropped_wrong_qpn,
      count.dropped_wrong_qkey, count.dropped_too_long);
}

Result<std::size_t> parse_window(std::string_view text) {
  const auto size = text::parse_size(text);
  if (!size) return size.error();
  if (*size == 0)
    return text::invalid_argument("the window has no bytes", "Give a size such as 4K");
  return *size;
}

Result<std::uint32_t> parse_version(std::string_view text) {
  const auto version = text::parse_register_number(text, "version", 32);
  if (!version) return version.error();
  return static_cast<std::uint32_t>(*version);
}

// The SA takes a longer name than an identity holds. It is cut between UTF-8's characters.
std::string cut_to_identity(std::string name) {
  std::size_t size = std::min(name.size(), device::kLongestName);
  while (size > 0 && (static_cast<unsigned char>(name[size]) & 0xc0U) == 0x80U) --size;
  name.resize(size);
  return name;
}

// Tells of slots as `listen` tells of connections.
class SlotReporter {
 public:
  SlotReporter(Output& output, std::size_t slots) : output_(output), slots_(slots) {}

  void operator()(const ref::Event& event) {
    Slot& slot = slots_[event.slot];
    if (event.kind == ref::EventKind::kOpened) {
      slot = {.number = ++opened_,
              .info = {.service = event.service,
                       .remote_ca_guid = event.peer_ca_guid,
                       .qp = event.qp,
                       .private_data = {event.private_data.begin(), event.private_data.end()}}};
    } else if (event.kind == ref::EventKind::kEstablished) {
      slot.established = true;
      report_established(output_, slot.number, slot.info);
    } else if (slot.established) {
      report_disconnected(output_, slot.number);
    } else if (event.cause != ref::Cause::kRefused) {  // `fail` has said why.
      report_failed(output_, slot.number, failure_of(event, slot.info));
    }
  }

  void fail(std::size_t slot, const Error& error) {
    report_failed(output_, slots_[slot].number, error);
  }

  void drop(std::size_t slot, const Dropped& dropped) {
    report_dropped(output_, slots_[slot].number, dropped);
  }

 private:
  struct Slot {
    std::uint64_t number = 0;
    ConnectionInfo info;
    bool established = false;
  };

  static Error failure_of(const ref::Event& event, const ConnectionInfo& info) {
    const std::string peer = to_string(info.remote_ca_guid);
    if (event.cause == ref::Cause::kPeerRejected) {
      return text::rejection_error(
          peer, {.reason = event.reason,
                 .private_data = {event.private_data.begin(), event.private_data.end()}});
    }
    if (event.cause == ref::Cause::kNoRtu) {
      return {ErrorCode::kTimedOut, peer + " did not answer the REP with an RTU",
              "Check that the REP reaches it; --record shows what was sent"};
    }
    return {ErrorCode::kDisconnected, "it closed before the peer's RTU came"};
  }

  Output& output_;
  std::vector<Slot> slots_;
  std::uint64_t opened_ = 0;
};

class DeviceCommand final : public Command {
 public:
  void declare(Options& options) override {
    serve_.declare(options);
    apps_.declare(options);
    options.value(
        {"--registers", "SIZE", "Offer this much memory as registers; FPGACM_KEY locks it"},
        device_.registers, parse_window);
    options.value({"--design-version", "N", "The version that 'info' shows (default: 0)"},
                  device_.version, parse_version);
    named_.declare(options, "For 'info'; on InfiniBand, also register it for 'connect --service'");
    declare_private_data(options, device_.private_data, "REP", ref::kMaxRepData);
    options.value({"--mtu", "BYTES", "The largest MTU to accept, 256 to 4096 (default: 4096)"},
                  mtu_, mtus());
    declare_slots(options, device_.slots, ref::kMaxSlots);
    declare_timeout(options, timeout_, "peers when stopping");
    exchange_.declare(options);
    port_.declare_allow(options);
    port_.declare(options);
  }

  Result<> run(Output& output) override {
    const bool only_takes_uc = serve_.first_qp_type() == QpType::kUc && apps_.is_empty();
    if (auto sensible = exchange_.check(apps_.streams(), only_takes_uc); !sensible) return sensible;
    if (exchange_.kind() != Exchange::kCm) {
      if (device_.registers != 0 || device_.version != 0) {
        return text::invalid_argument("--registers and --design-version need the CM",
                                      "Leave out --exchange");
      }
      return listen_as({serve_, apps_, named_, exchange_, port_, device_.private_data, mtu_,
                        timeout_, device_.slots},
                       output);
    }
    device_.mtu = mtu_.value_or(device_.mtu);
    if (auto queued = output.never_block(Output::OnFailure::kRequestStop); !queued) return queued;
    HostOptions options = port_.server_options();
    if (auto known = take_identity(options); !known) return known;
    const auto app = apps_.app();
    if (!app) return app.error();
    if (*app) device_.run(**app);
    device_.allowed_peers = options.allowed_peers;
    auto port = open_port(options);
    if (!port) return stop_requested() ? Result<>{} : port.error();
    interrupt_on_stop(port->transport());
    device_.services = serve_.services();
    const bool has_sa = port->transport().port().link == mad::Link::kInfiniBand;
    device_.name = has_sa ? cut_to_identity(named_.name) : named_.name;
    if (named_.name.empty() || !has_sa) return serve(*port, options, output);
    const ServiceId service = device_.services.front();
    if (auto known = port->register_name(named_.name, service, named_.lease, timeout_); !known)
      return known;
    Result<> served = serve(*port, options, output);
    note_if_kept(port->remove_name(timeout_));
    return served;
  }

 private:
  Result<> take_identity(HostOptions& options) {
    // Only a link's port can be given a GUID. On any other, it is the device's alone.
    if (options.link.cable.empty()) device_.guid = std::exchange(options.link.guid, {});
    if (device_.registers == 0) return {};
    // It is no option, since every user of a machine can read a command line.
    const auto key = text::key_from_environment();
    if (!key) return key.error();
    device_.key = *key;
    return {};
  }

  // With a name, a port that has an SA comes first.
  [[nodiscard]] Result<bare::Port> open_port(const HostOptions& options) const {
    if (named_.name.empty() || options.wants_link()) return bare::Port::open(options);
    HostOptions with_sa = options;
    with_sa.towards = named_.towards();
    if (auto port = bare::Port::open(with_sa)) return port;
    return bare::Port::open(options);
  }

  Result<> serve(bare::Port& opened, const HostOptions& options, Output& output) {
    Transport& port = opened.transport();
    std::erase_if(device_.qp_types, [&](QpType type) { return !serve_.accepts(type); });
    device_.datagrams = serve_.accepts_datagrams();
    device_.echo_datagrams = apps_.echoes();
    if (device_.datagrams && apps_.echoes() && serve_.are_defaults()) {
      device_.sidr_offers.push_back({kUdaddyService, device::kDatagramQpn});
    }
    SlotReporter reporter{output, device_.slots};
    device_.on_event = std::ref(reporter);
    device_.on_error = [&](std::size_t slot, const Error& error) { reporter.fail(slot, error); };
    device_.on_dropped = std::bind_front(&SlotReporter::drop, &reporter);
    device_.on_control = [&](const ref::Event& event) {
      if (options.log) options.log(fmt::format("{} has the registers", event.peer_ca_guid));
    };
    const auto created = device::SoftDevice::create(port, device_);
    if (!created) return created.error();
    device::SoftDevice& device = **created;

    LocalPort local = opened.local();
    local.node_guid = device_.guid.value_or(local.node_guid);
    if (local.backend == Backend::kUdp) local.port_guid = local.node_guid;
    report_listening(output, local, device_.services);
    while (!stop_requested() && device.service() && output.health()) {
      port.wait(device.next_deadline(), device.descriptors());
    }
    disconnect_all(device, port);
    if (options.log) options.log(summary_of(device.counters().cm));
    if (options.log) options.log(summary_of(device.counters().lookups, device.counters().ud));
    return port.health();
  }

  void disconnect_all(device::SoftDevice& device, Transport& port) const {
    release_ports();
    device.disconnect_all();
    const Time deadline = after(port.now(), timeout_);
    while (device.service() && !device.idle() && port.now() < deadline) {
      port.wait(std::min(deadline, device.next_deadline()), {});
    }
  }

  ServiceOptions serve_;
  AppOptions apps_;
  NameOptions named_;
  device::Options device_{.slots = kDeviceSlots};
  Milliseconds timeout_ = kDefaultTimeout;
  ExchangeFlags exchange_{Role::kPassive};
  std::optional<Mtu> mtu_;
  PortOptions port_;
};

const Registration<DeviceCommand> kDevice{
    "device", "Run the reference FPGA on a port until stopped", "fpgacm device --transport umad"};

}  // namespace
}  // namespace fpgacm::cli
