// The reference device, with the simulation's streams and clock as its transport.
#include <utility>

#include "hdl/model.hpp"
#include "sim/device/device.hpp"
#include "text/format.hpp"

namespace fpgacm::hdl {
namespace {

class StreamPort final : public port::Transport {
 public:
  StreamPort(port::PortInfo info, std::function<void(const mad::Packet&)> emit)
      : info_(std::move(info)), emit_(std::move(emit)) {}

  void set_time(Time now) { now_ = now; }
  void offer(const mad::Packet& packet) { offered_ = packet; }

  [[nodiscard]] const port::PortInfo& port() const override { return info_; }
  Result<> send(const mad::Packet& packet) override {
    emit_(packet);
    return {};
  }
  std::optional<mad::Packet> receive() override { return std::exchange(offered_, std::nullopt); }
  [[nodiscard]] Time now() const override { return now_; }
  [[nodiscard]] int descriptor() const override { return -1; }
  bool wait(Time /*deadline*/, std::span<const int> /*others*/) override { return false; }
  [[nodiscard]] port::Drops drops() const override { return {}; }

 private:
  port::PortInfo info_;
  std::function<void(const mad::Packet&)> emit_;
  std::optional<mad::Packet> offered_;
  Time now_{};
};

Event::Kind kind_of(const ref::Event& event) {
  if (event.kind == ref::EventKind::kOpened) return Event::Kind::kOpened;
  if (event.kind == ref::EventKind::kEstablished) return Event::Kind::kEstablished;
  if (event.cause == ref::Cause::kPeerRejected) return Event::Kind::kRejected;
  const bool silence = event.cause == ref::Cause::kNoRtu || event.cause == ref::Cause::kNoDrep ||
                       event.cause == ref::Cause::kPeerSilent;
  return silence ? Event::Kind::kTimedOut : Event::Kind::kClosed;
}

class DeviceModel final : public Model {
 public:
  explicit DeviceModel(const Settings& settings)
      : Model(settings),
        port_({.name = "simulation",
               .link = wire().link(),
               .node_guid = settings.ca_guid,
               .mtu = settings.mtu,
               .carries_data = settings.framing != Framing::kMad},
              [this](const mad::Packet& packet) { emit(packet); }) {}

  Result<> start(const Settings& settings) {
    auto made = device::SoftDevice::create(
        port_,
        {.services = settings.services(),
         .slots = settings.slots,
         .private_data = settings.private_data,
         .seed = settings.seed,
         .on_event =
             [this](const ref::Event& event) {
               raise({kind_of(event), event.slot, event.reason, event.qp,
                      Buffer(event.private_data.begin(), event.private_data.end())});
             },
         .on_error = [this](std::size_t /*slot*/, const Error& error) { note(to_string(error)); }});
    if (!made) return made.error();
    device_ = std::move(*made);
    return {};
  }

  void advance(Time now) override {
    port_.set_time(now);
    if (now >= due_) service();
  }

  void disconnect(std::size_t slot) override {
    if (!device_->disconnect(slot)) note(fmt::format("slot {} has nothing to disconnect", slot));
    service();
  }

 private:
  void take(const mad::Packet& packet) override {
    port_.offer(packet);
    service();
  }

  void service() {
    static_cast<void>(device_->service());  // It fails only with its transport, and ours cannot.
    due_ = device_->next_deadline();
  }

  StreamPort port_;
  std::unique_ptr<device::SoftDevice> device_;
  Time due_ = kNever;
};

}  // namespace

Made make_device(const Settings& settings) {
  auto model = std::make_unique<DeviceModel>(settings);
  if (const Result<> started = model->start(settings); !started) return started.error();
  return std::unique_ptr<Model>{std::move(model)};
}

}  // namespace fpgacm::hdl
