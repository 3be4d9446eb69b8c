#include "data/qp/verbs/adapter.hpp"

#include <algorithm>
#include <utility>

#include "data/qp/verbs/endpoint.hpp"
#include "data/qp/verbs/events.hpp"

namespace fpgacm::data {
namespace {

std::uint8_t as_byte(int limit) { return static_cast<std::uint8_t>(std::clamp(limit, 0, 255)); }

class VerbsAdapter final : public Adapter {
 public:
  explicit VerbsAdapter(std::shared_ptr<VerbsDevice> device) : device_(std::move(device)) {}

  [[nodiscard]] AdapterLimits limits() const override {
    const ibv_device_attr& limits = device_->attributes;
    return {as_byte(limits.max_qp_rd_atom), as_byte(limits.max_qp_init_rd_atom),
            limits.local_ca_ack_delay, static_cast<std::uint32_t>(limits.max_qp_wr)};
  }

  Result<std::shared_ptr<Endpoint>> create(QpType type, Role role, Depths depths) override {
    // Not every adapter raises COMM_EST, so the endpoint tells of its first data too.
    auto endpoint =
        make_verbs_endpoint(device_, type, role, depths,
                            [device = device_.get()](Qpn qpn) { device->heard.insert(qpn); });
    if (endpoint) device_->heard.erase((*endpoint)->qpn());  // An earlier owner of the number.
    return endpoint;
  }

  Result<std::shared_ptr<Endpoint>> adopt(ibv_qp* qp) override {
    return adopt_verbs_qp(device_, qp);
  }

  void service() override {
    if (device_->gone) return;
    take_completion_events();
    take_async_events(*device_);
  }

  [[nodiscard]] std::vector<int> descriptors() const override {
    if (device_->gone) return {};
    return {device_->channel->fd, device_->context->async_fd};
  }

  [[nodiscard]] Time next_deadline() const override {
    return device_->failed.empty() && device_->events.empty() ? kNever : Time{};
  }
  std::optional<Qpn> poll_first_data() override { return take_one(device_->heard); }
  std::optional<Qpn> poll_failed() override { return take_one(device_->failed); }

  std::optional<AdapterEvent> poll_event() override {
    if (device_->events.empty()) return std::nullopt;
    const AdapterEvent event = device_->events.front();
    device_->events.pop_front();
    return event;
  }

 private:
  // No queue is armed until the channel is empty, so each has at most one event in it.
  void take_completion_events() {
    std::vector<void*> signalled;
    ibv_cq* cq = nullptr;
    void* context = nullptr;
    while (ibv_get_cq_event(device_->channel.get(), &cq, &context) == 0) {
      ibv_ack_cq_events(cq, 1);
      signalled.push_back(context);
    }
    for (void* each : signalled) on_completion_event(each);
  }

  std::shared_ptr<VerbsDevice> device_;
};

}  // namespace

Result<std::unique_ptr<Adapter>> open_verbs_adapter(const port::PortInfo& port) {
  auto device = open_verbs_device(port);
  if (!device) return device.error();
  return std::unique_ptr<Adapter>{std::make_unique<VerbsAdapter>(std::move(*device))};
}

}  // namespace fpgacm::data
