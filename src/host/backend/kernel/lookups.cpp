#include "host/backend/kernel/lookups.hpp"

#include <algorithm>
#include <cerrno>
#include <utility>

#include "host/common/failures.hpp"
#include "mad/ip_cm.hpp"
#include "text/format.hpp"

namespace fpgacm::host::kernel {
namespace {

text::Advice use_datagram_space() {
  return text::advice("Give {} or {}", OptionId::kUdpService, OptionId::kIbService);
}

bool is_datagram_ip_service(ServiceId service) {
  const auto space = mad::port_space(service);
  return space == PortSpace::kUdp || space == PortSpace::kIb;
}

class KernelLookups final : public Lookups {
 public:
  KernelLookups(const Environment& environment, Channel channel)
      : env_(environment),
        infiniband_(environment.transport.port().link == mad::Link::kInfiniBand),
        channel_(std::move(channel)) {}

  Result<LookupResult> ask(const Question& question) override {
    if (const auto possible = check(question); !possible) return possible.error();
    auto id = routed_id(question);
    if (!id) return id.error();
    auto data = request_data(**id, infiniband_, question.service, question.path,
                             question.options.private_data, question.ipv4);
    auto found = request(**id, question, data);
    if (found || !rewrite_refused_lookup(question, refusal_, data)) return found;
    id = routed_id(question);
    return id ? request(**id, question, data) : id.error();
  }

  [[nodiscard]] std::vector<int> descriptors() const override { return {channel_.descriptor()}; }

 private:
  [[nodiscard]] Result<> check(const Question& question) const {
    if (infiniband_) {
      return check_connect(true, question.service, {.private_data = question.options.private_data});
    }
    if (is_datagram_ip_service(question.service)) return {};
    return cannot(fmt::format("look up service {} over RoCE", text::service_name(question.service)),
                  use_datagram_space());
  }

  Result<Id> addressed_id(const Question& question) {
    const unsigned scope = infiniband_ ? 0 : scope_of(question.path);
    const Ends ends = connecting_ends(infiniband_, question.service, question.path, scope);
    do {
      auto id = channel_.bind_as(ends, IBV_QPT_UD);
      if (!id) return id;
      const auto event =
          await(question, resolve_address(**id, ends.destination), RDMA_CM_EVENT_ADDR_RESOLVED);
      if (event) return id;
      if (infiniband_ || event.error().code != ErrorCode::kTimedOut) return event.error();
    } while (env_.transport.now() < question.deadline);
    return no_neighbour(question.peer);
  }

  Result<Id> routed_id(const Question& question) {
    auto id = addressed_id(question);
    if (!id) return id;
    const int started = infiniband_ ? set_path(**id, question.service, question.path)
                                    : resolve_route(**id, question.options.path.traffic_class);
    const auto event = await(question, started, RDMA_CM_EVENT_ROUTE_RESOLVED);
    if (!event) return event.error();
    return id;
  }

  Result<LookupResult> request(rdma_cm_id& id, const Question& question, Bytes data) {
    refusal_ = mad::SidrStatus::kSuccess;
    rdma_conn_param parameters{.private_data = data.data(),
                               .private_data_len = static_cast<std::uint8_t>(data.size())};
    const auto event = await(question, rdma_connect(&id, &parameters), RDMA_CM_EVENT_ESTABLISHED);
    if (!event) return event.error();
    auto path = infiniband_ ? question.path : route_of(id, infiniband_);
    if (!path) return path.error();
    path->mtu = std::min(path->mtu, question.path.mtu);
    return LookupResult{{*path, event->qpn, event->qkey}, event->private_data};
  }

  // `started` is what the call that leads to the event returned.
  Result<CmEvent> await(const Question& question, int started, rdma_cm_event_type wanted) {
    if (const auto call = checked(started, "look up the service"); !call) return call.error();
    std::optional<CmEvent> event;
    if (!env_.loop.run_until([&] { return (event = channel_.poll()).has_value(); },
                             question.deadline)) {
      if (env_.transport.now() < question.deadline) return env_.loop.interruption();
    }
    if (!event || event->status == -ETIMEDOUT) return lookup_unanswered(question);
    if (event->type == wanted) return std::move(*event);
    if (event->type == RDMA_CM_EVENT_UNREACHABLE && event->status > 0) {
      refusal_ = static_cast<mad::SidrStatus>(event->status);
      return lookup_refused(question, refusal_);
    }
    return event_error(*event, question.peer);
  }

  Environment env_;
  bool infiniband_;
  Channel channel_;
  mad::SidrStatus refusal_{};  // Of the last request.
};

}  // namespace

Result<std::unique_ptr<Lookups>> open_lookups(const Environment& environment) {
  auto channel = Channel::open();
  if (!channel) return channel.error();
  return std::unique_ptr<Lookups>{
      std::make_unique<KernelLookups>(environment, std::move(*channel))};
}

Result<> check_lookup_listen(ServiceId service) {
  if (is_datagram_ip_service(service) && mad::service_port(service) != 0) return {};
  return cannot(fmt::format("answer lookups of service {}", text::service_name(service)),
                use_datagram_space());
}

// The library gives a new ID its listener's type, but only a UD queue pair is asked for a Q_Key.
bool is_lookup(rdma_cm_id& id) {
  StateAttributes init{{.qp_state = IBV_QPS_INIT}};
  return rdma_init_qp_attr(&id, &init.values, &init.mask) == 0 && (init.mask & IBV_QP_QKEY) != 0;
}

void answer_lookup(rdma_cm_id& id, ServiceId service, std::span<const mad::SidrOffer> offers) {
  const mad::SidrRep rep = mad::sidr_rep_for({.service_id = service}, offers);
  if (rep.status != mad::SidrStatus::kSuccess) return;
  rdma_conn_param parameters{.private_data = rep.private_data.data(),
                             .private_data_len = mad::kMaxSidrRepData,
                             .qp_num = rep.qpn.value};
  rdma_accept(&id, &parameters);  // If it fails, the peer asks again.
}

}  // namespace fpgacm::host::kernel
