#include "host/backend/kernel/lookups.hpp"

#include <algorithm>
#include <cerrno>
#include <set>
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

// Each try has an ID of its own, which the kernel's events lead from step to step.
class KernelLookup final : public Lookup {
 public:
  KernelLookup(const Environment& environment, Channel& channel, std::set<KernelLookup*>& open,
               Question question)
      : env_(environment),
        channel_(channel),
        open_(open),
        infiniband_(environment.transport.port().link == mad::Link::kInfiniBand),
        question_(std::move(question)) {
    open_.insert(this);
    fail_unless(check());
  }

  ~KernelLookup() override { open_.erase(this); }

  std::optional<Result<LookupResult>> poll() override {
    if (outcome_) return std::move(outcome_);
    const Time now = env_.transport.now();
    if (now >= question_.deadline && !ids_.empty())
      return has_address_ || infiniband_ ? lookup_unanswered(question_)
                                         : no_neighbour(question_.peer);
    if (now >= next_try_) fail_unless(try_anew());
    return std::move(outcome_);
  }

  [[nodiscard]] Time next_deadline() const override {
    return outcome_ ? Time{} : std::min(next_try_, question_.deadline);
  }

  bool handle(const CmEvent& event) {
    if (std::ranges::find(ids_, event.id, &Id::get) == ids_.end()) return false;
    if (!outcome_) fail_unless(step(event));
    return true;
  }

 private:
  // An earlier try may still be answered, so this many are kept.
  static constexpr std::size_t kMostIds = 4;

  void fail_unless(const Result<>& done) {
    if (!done) outcome_ = done.error();
  }

  [[nodiscard]] Result<> check() const {
    const ServiceId service = question_.service;
    if (infiniband_)
      return check_connect(true, service, {.private_data = question_.options.private_data});
    if (is_datagram_ip_service(service)) return {};
    return cannot(fmt::format("look up service {} over RoCE", text::service_name(service)),
                  use_datagram_space());
  }

  Result<> try_anew() {
    next_try_ = kNever;
    const unsigned scope = infiniband_ ? 0 : scope_of(question_.path);
    const Ends ends = connecting_ends(infiniband_, question_.service, question_.path, scope);
    auto id = channel_.bind_as(ends, IBV_QPT_UD);
    if (!id) return id.error();
    if (ids_.size() == kMostIds) ids_.erase(ids_.begin());
    ids_.push_back(std::move(*id));
    return started(resolve_address(*ids_.back(), ends.destination));
  }

  static Result<> started(int result) { return checked(result, "look up the service"); }

  Result<> step(const CmEvent& event) {
    if (event.status == -ETIMEDOUT) {
      if (infiniband_ || event.type != RDMA_CM_EVENT_ADDR_ERROR)
        return lookup_unanswered(question_);
      next_try_ = {};
      return {};
    }
    switch (event.type) {
      case RDMA_CM_EVENT_ADDR_RESOLVED: return route(*event.id);
      case RDMA_CM_EVENT_ROUTE_RESOLVED: return request(*event.id);
      case RDMA_CM_EVENT_ESTABLISHED: return take_answer(event);
      default: break;
    }
    if (event.type != RDMA_CM_EVENT_UNREACHABLE || event.status <= 0)
      return event_error(event, question_.peer);
    const auto status = static_cast<mad::SidrStatus>(event.status);
    if (std::exchange(was_refused_, true) || !rewrite_refused_lookup(question_, status, data_))
      return lookup_refused(question_, status);
    ids_.clear();
    return try_anew();
  }

  Result<> route(rdma_cm_id& id) {
    has_address_ = true;
    return started(infiniband_ ? set_path(id, question_.service, question_.path)
                               : resolve_route(id, question_.options.path.traffic_class));
  }

  Result<> request(rdma_cm_id& id) {
    if (!was_refused_) {
      data_ = request_data(id, infiniband_, question_.service, question_.path,
                           question_.options.private_data, question_.ipv4);
    }
    // Linux itself asks again only after 4 s.
    if (question_.interval) next_try_ = after(env_.transport.now(), *question_.interval);
    rdma_conn_param parameters{.private_data = data_.data(),
                               .private_data_len = static_cast<std::uint8_t>(data_.size())};
    return started(rdma_connect(&id, &parameters));
  }

  Result<> take_answer(const CmEvent& event) {
    auto path = infiniband_ ? question_.path : route_of(*event.id, infiniband_);
    if (!path) return path.error();
    path->mtu = std::min(path->mtu, question_.path.mtu);
    outcome_ = LookupResult{{*path, event.qpn, event.qkey}, event.private_data};
    return {};
  }

  const Environment& env_;
  Channel& channel_;
  std::set<KernelLookup*>& open_;
  bool infiniband_;
  Question question_;
  std::vector<Id> ids_;
  std::vector<std::uint8_t> data_;
  Time next_try_{};
  bool has_address_ = false;
  bool was_refused_ = false;
  std::optional<Result<LookupResult>> outcome_;
};

class KernelLookups final : public Lookups {
 public:
  KernelLookups(const Environment& environment, Channel channel)
      : env_(environment), channel_(std::move(channel)) {}

  std::unique_ptr<Lookup> start(Question question) override {
    return std::make_unique<KernelLookup>(env_, channel_, open_, std::move(question));
  }

  void service() override {
    if (open_.empty()) return;
    while (const auto event = channel_.poll()) {
      for (KernelLookup* lookup : open_) {
        if (lookup->handle(*event)) break;
      }
    }
  }

  [[nodiscard]] std::vector<int> descriptors() const override { return {channel_.descriptor()}; }

 private:
  Environment env_;
  Channel channel_;
  std::set<KernelLookup*> open_;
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
