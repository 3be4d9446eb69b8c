#include "data/verbs_adapter.hpp"

#include <algorithm>
#include <cerrno>
#include <set>
#include <utility>

#include "data/verbs_endpoint.hpp"

namespace fpgacm::data {
namespace {

// So that a storm of events cannot keep `service` from returning.
constexpr int kAsyncEventsAtOnce = 256;

std::uint8_t as_byte(int limit) { return static_cast<std::uint8_t>(std::clamp(limit, 0, 255)); }

bool changes_tables(ibv_event_type type) {
  return type == IBV_EVENT_GID_CHANGE || type == IBV_EVENT_PKEY_CHANGE ||
         type == IBV_EVENT_LID_CHANGE || type == IBV_EVENT_PORT_ACTIVE;
}

class VerbsAdapter final : public Adapter {
 public:
  explicit VerbsAdapter(std::shared_ptr<VerbsDevice> device) : device_(std::move(device)) {}

  [[nodiscard]] AdapterLimits limits() const override {
    const ibv_device_attr& limits = device_->attributes;
    return {as_byte(limits.max_qp_rd_atom), as_byte(limits.max_qp_init_rd_atom),
            limits.local_ca_ack_delay};
  }

  Result<std::shared_ptr<Endpoint>> create(QpType type, Role role, Depths depths) override {
    auto endpoint = make_verbs_endpoint(device_, type, role, depths,
                                        [heard = heard_](Qpn qpn) { heard->insert(qpn); });
    if (endpoint) heard_->erase((*endpoint)->qpn());  // An earlier owner of the number.
    return endpoint;
  }

  Result<std::shared_ptr<Endpoint>> adopt(ibv_qp* qp) override {
    return adopt_verbs_qp(device_, qp);
  }

  void service() override {
    if (gone_) return;
    take_completion_events();
    take_async_events();
  }

  [[nodiscard]] std::vector<int> descriptors() const override {
    if (gone_) return {};
    return {device_->channel->fd, device_->context->async_fd};
  }

  std::optional<Qpn> poll_first_data() override {
    if (heard_->empty()) return std::nullopt;
    return heard_->extract(heard_->begin()).value();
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

  // A queue pair's failure needs nothing here: it shows in its completions.
  void take_async_events() {
    for (int i = 0; i < kAsyncEventsAtOnce; ++i) {
      ibv_async_event event{};
      if (ibv_get_async_event(device_->context.get(), &event) != 0) {
        gone_ = errno == EIO;
        return;
      }
      if (event.event_type == IBV_EVENT_COMM_EST) heard_->insert(Qpn{event.element.qp->qp_num});
      if (changes_tables(event.event_type)) device_->tables_expiry = {};
      ibv_ack_async_event(&event);
    }
  }

  std::shared_ptr<VerbsDevice> device_;
  // Not every adapter raises COMM_EST, so the endpoints add to this too. They may outlive us.
  std::shared_ptr<std::set<Qpn>> heard_ = std::make_shared<std::set<Qpn>>();
  bool gone_ = false;  // Unplugged: its descriptors would be readable for ever.
};

}  // namespace

Result<std::unique_ptr<Adapter>> open_verbs_adapter(const transport::PortInfo& port) {
  auto device = open_verbs_device(port);
  if (!device) return device.error();
  return std::unique_ptr<Adapter>{std::make_unique<VerbsAdapter>(std::move(*device))};
}

}  // namespace fpgacm::data
