#include <cstdint>
#include <map>
#include <optional>
#include <utility>

#include <fpgacm/embedded.hpp>

#include "data/apps/test_apps.hpp"
#include "data/stream/sender.hpp"
#include "host/api/access.hpp"
#include "host/core.hpp"
#include "mad/random.hpp"
#include "port/fabric/fabric.hpp"
#include "sim/device/device.hpp"
#include "sim/embedded/subnet.hpp"

namespace fpgacm {
namespace {

data::AppFactory app_for(const EmbeddedDeviceOptions& options) {
  if (options.frames) return data::AppRecipe::in(App::send_frames())->factory;
  if (options.pattern) return data::stream_sender(data::pattern_source());
  if (options.stream) return data::stream_sender(data::memory_source(*options.stream));
  return data::open_echo;
}

device::Options options_of(const EmbeddedDeviceOptions& options,
                           std::optional<std::uint64_t> seed) {
  using Sends = data::AppRecipe::Sends;
  Sends sends = options.stream || options.pattern ? Sends::kBytes : Sends::kNoStream;
  if (options.frames) sends = Sends::kFrames;
  return {.services = options.services,
          .slots = options.slots,
          .mtu = options.mtu,
          .seed = seed,
          .app = app_for(options),
          .echo_datagrams = sends == Sends::kNoStream,
          .registers = options.registers,
          .key = options.key,
          .name = options.name,
          .version = options.version,
          .sends = sends};
}

class Attached : public fabric::Party {
 public:
  Attached(fabric::Fabric& fabric, Guid guid) : fabric_(fabric) { fabric_.attach(*this, guid); }
  ~Attached() override { fabric_.detach(*this); }

 private:
  fabric::Fabric& fabric_;
};

class AttachedDevice final : public Attached {
 public:
  AttachedDevice(fabric::Fabric& fabric, std::unique_ptr<port::Transport> port,
                 std::unique_ptr<device::SoftDevice> device)
      : Attached(fabric, port->port().port_guid),
        port_(std::move(port)),
        device_(std::move(device)) {}

  // Its only error is an unsound transport, which a port of the fabric never is.
  void service() override { static_cast<void>(device_->service()); }
  [[nodiscard]] Time next_deadline() const override { return device_->next_deadline(); }

 private:
  std::unique_ptr<port::Transport> port_;
  std::unique_ptr<device::SoftDevice> device_;
};

// The user owns the host, and may destroy it first.
class AttachedHost final : public Attached {
 public:
  AttachedHost(fabric::Fabric& fabric, Guid guid, std::weak_ptr<host::Core> core)
      : Attached(fabric, guid), core_(std::move(core)) {}

  void service() override {
    if (const auto core = core_.lock()) core->service();
  }
  [[nodiscard]] Time next_deadline() const override {
    const auto core = core_.lock();
    return core ? core->next_deadline() : kNever;
  }

 private:
  std::weak_ptr<host::Core> core_;
};

}  // namespace

struct EmbeddedFabric::Parts {
  std::shared_ptr<fabric::Fabric> fabric = fabric::Fabric::create();
  std::map<Guid, std::unique_ptr<Attached>> devices;
  std::map<Guid, std::unique_ptr<Attached>> hosts;
  std::optional<mad::Random> seeds;

  std::optional<std::uint64_t> next_seed() {
    if (!seeds) return std::nullopt;
    return seeds->next();
  }
};

EmbeddedFabric::EmbeddedFabric() : parts_(std::make_unique<Parts>()) {}
EmbeddedFabric::EmbeddedFabric(EmbeddedFabric&& other) noexcept = default;
EmbeddedFabric& EmbeddedFabric::operator=(EmbeddedFabric&& other) noexcept = default;
EmbeddedFabric::~EmbeddedFabric() = default;

Result<> EmbeddedFabric::add_device(Guid guid, const EmbeddedDeviceOptions& options) {
  parts_->devices.erase(guid);
  auto port = parts_->fabric->add_port({.port_guid = guid, .description = "reference FPGA"});
  if (!port) return port.error();
  auto device = device::SoftDevice::create(**port, options_of(options, parts_->next_seed()));
  if (!device) return device.error();
  parts_->devices[guid] =
      std::make_unique<AttachedDevice>(*parts_->fabric, std::move(*port), std::move(*device));
  return {};
}

Result<Host> EmbeddedFabric::add_host(Guid guid, const HostOptions& options) {
  if (options.own_thread) {
    return text::invalid_argument(
        "own_thread needs real time, and the embedded fabric's is virtual");
  }
  auto port = parts_->fabric->add_port({.port_guid = guid, .description = "host"});
  if (!port) return port.error();
  HostOptions embedded = options;
  embedded.backend = Backend::kEmbedded;
  auto opened = host::Access::open(std::move(*port), embedded, parts_->next_seed());
  if (!opened) return opened;
  parts_->hosts[guid] =
      std::make_unique<AttachedHost>(*parts_->fabric, guid, host::Access::core(*opened));
  return opened;
}

fabric::Fabric& host::Access::fabric(EmbeddedFabric& embedded) { return *embedded.parts_->fabric; }

void host::Access::seed(EmbeddedFabric& embedded, std::uint64_t seed) {
  embedded.parts_->seeds.emplace(seed);
}

fabric::Fabric& embedded::subnet_of(EmbeddedFabric& embedded) {
  return host::Access::fabric(embedded);
}

}  // namespace fpgacm
