#include "host/resolve/kernel_paths.hpp"

#include <cerrno>
#include <map>

#include "host/common/failures.hpp"
#include "host/rdmacm/channel.hpp"
#include "host/resolve/path_options.hpp"
#include "mad/ip_cm.hpp"
#include "mad/partition.hpp"
#include "sa/port.hpp"
#include "text/format.hpp"

namespace fpgacm::host {
namespace {

// Of one try. A new one also follows a subnet manager that has moved meanwhile.
constexpr int kPathQueryMs = 1000;

class RdmaCmPaths final : public KernelPaths {
 public:
  RdmaCmPaths(const port::Transport& transport, kernel::Channel channel)
      : transport_(transport), channel_(std::move(channel)) {}

  Result<> ask(std::uint64_t key, const Query& query) override {
    const auto ends = ends_of(query);
    if (!ends) return ends.error();
    auto id = channel_.bind(*ends, QpType::kRc);
    if (!id) return id.error();
    auto started = kernel::checked(kernel::resolve_address(**id, ends->destination),
                                   "resolve the peer's address");
    if (!started) return started;
    Pending& pending = pending_[key] = {key, query, std::move(*id)};
    pending.id->context = &pending;
    return {};
  }

  std::optional<Error> give_up(std::uint64_t key) override {
    const auto ended = pending_.extract(key);
    if (!ended) return std::nullopt;
    const Pending& pending = ended.mapped();
    const std::string peer = to_string(pending.query.peer);
    if (ipv4_address(pending.query.peer) && !pending.has_address) return no_neighbour(peer);
    return sa_error({sa::Cause::kSilence}, peer, port());
  }

  std::optional<Answer> poll() override {
    while (const auto event = channel_.poll()) {
      Pending& pending = *static_cast<Pending*>(event->id->context);
      if (auto outcome = advance(pending, *event)) {
        Answer answer{pending.key, std::move(*outcome)};
        pending_.erase(answer.first);
        return answer;
      }
    }
    return std::nullopt;
  }

  [[nodiscard]] int descriptor() const override { return channel_.descriptor(); }

 private:
  struct Pending {
    std::uint64_t key = 0;
    Query query;
    kernel::Id id;
    bool has_address = false;
  };

  [[nodiscard]] const port::PortInfo& port() const { return transport_.port(); }

  [[nodiscard]] Result<kernel::Ends> ends_of(const Query& query) const {
    if (const auto address = ipv4_address(query.peer)) {
      // The interface decides the partition.
      const bool in_range = query.service && mad::port_space(*query.service);
      return kernel::connecting_ends(false, in_range ? *query.service : kDefaultIpService,
                                     {.local_gid = Gid::from_ipv4(0), .remote_gid = *address}, 0);
    }
    const sa::PKeyTable pkeys{port().pkeys};
    const auto pkey = query.pkey ? pkeys.find(*query.pkey) : pkeys.preferred();
    if (!pkey) return sa_error({sa::Cause::kNotMember, query.pkey->value}, "", port());
    const Guid* guid = std::get_if<Guid>(&query.peer);
    const Gid gid =
        guid != nullptr ? Gid::from(port().gid.prefix(), *guid) : std::get<Gid>(query.peer);
    return kernel::connecting_ends(true, query.service.value_or(ServiceId{}),
                                   {.local_gid = port().gid, .remote_gid = gid, .pkey = *pkey}, 0);
  }

  // Empty while the query goes on.
  std::optional<Result<Path>> advance(Pending& pending, const kernel::CmEvent& event) {
    if (event.type == RDMA_CM_EVENT_ROUTE_RESOLVED) return found(pending);
    Result<> step;
    if (event.type == RDMA_CM_EVENT_ADDR_RESOLVED) {
      pending.has_address = true;
      step = kernel::checked(rdma_resolve_route(pending.id.get(), kPathQueryMs), "ask for a path");
    } else if (event.status == -ETIMEDOUT) {
      step = ask(pending.key, Query{pending.query});
    } else if (event.type == RDMA_CM_EVENT_ROUTE_ERROR) {
      step = no_path_by_kernel(to_string(pending.query.peer));
    } else {
      step = kernel::event_error(event, to_string(pending.query.peer));
    }
    if (step) return std::nullopt;
    return step.error();
  }

  [[nodiscard]] Result<Path> found(const Pending& pending) const {
    const rdma_cm_id& id = *pending.id;
    const std::string_view adapter = ibv_get_device_name(id.verbs->device);
    if (adapter != port().ca || id.port_num != port().number) {
      return text::error(
          ErrorCode::kNoPath,
          fmt::format("the route to {} does not leave by {}", to_string(pending.query.peer),
                      port().name),
          text::advice("Give {} and {}", text::Advice{OptionId::kCa, text::escape(adapter)},
                       text::Advice{OptionId::kPort, std::to_string(id.port_num)}));
    }
    auto path = kernel::route_of(id, true);
    if (!path) return path;
    if (pending.query.pkey && !mad::same_partition(*pending.query.pkey, path->pkey)) {
      return text::invalid_argument(
          fmt::format("the IPoIB interface is in the partition of P_Key {}", path->pkey),
          text::advice("Leave out {}", OptionId::kPkey));
    }
    path->pkey = mad::own_pkey(port().pkeys, path->pkey).value_or(path->pkey);
    path->mtu = std::min(path->mtu, port().mtu);
    return path;
  }

  const port::Transport& transport_;
  kernel::Channel channel_;
  std::map<std::uint64_t, Pending> pending_;
};

}  // namespace

Result<std::unique_ptr<KernelPaths>> KernelPaths::open(const port::Transport& transport) {
  auto channel = kernel::Channel::open();
  if (!channel) return channel.error();
  return std::unique_ptr<KernelPaths>{
      std::make_unique<RdmaCmPaths>(transport, std::move(*channel))};
}

}  // namespace fpgacm::host
