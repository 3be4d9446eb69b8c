#include "host/rdmacm/channel.hpp"

#include <algorithm>
#include <cerrno>

#include "host/common/private_data.hpp"
#include "port/interfaces.hpp"
#include "text/format.hpp"

namespace fpgacm::host::kernel {
namespace {

// Short, and callers ask again until their deadline. However long one wait is, Linux sends at most
// three ARP requests in it. And if the reply comes before the wait is queued, Linux notices only
// when the wait ends.
constexpr int kAddressMs = 250;
constexpr int kRouteMs = 60'000;  // Our own deadline ends the wait.

int verbs_type(std::optional<QpType> type) {
  if (!type) return 0;
  if (type == QpType::kXrc) return IBV_QPT_XRC_SEND;
  return type == QpType::kUc ? IBV_QPT_UC : IBV_QPT_RC;
}

// Where either listener has the wildcard address, Linux calls a service that is taken "not
// available". The address itself is known to be the port's.
Error cannot_bind(int error_number, const Ends& ends) {
  const bool listens = ends.destination.any.sa_family == AF_UNSPEC;
  if (listens && error_number == EADDRNOTAVAIL) error_number = EADDRINUSE;
  text::Advice next_step =
      text::advice("Check {}, and the port's addresses in 'fpgacm doctor'", OptionId::kBind);
  if (error_number == EADDRINUSE)
    next_step = "Stop the program that 'rdma resource show cm_id' names";
  if (error_number == EACCES) next_step = "Choose a port above 1023, or run as root";
  return text::system_error("the kernel's CM cannot use this address and service", error_number,
                            next_step);
}

socklen_t size_of(const Address& address) {
  if (address.any.sa_family == AF_IB) return sizeof address.ib;
  return address.any.sa_family == AF_INET ? sizeof address.ip.v4 : sizeof address.ip.v6;
}

Result<StateAttributes> attributes_at(rdma_cm_id& id, ibv_qp_state state) {
  StateAttributes at{{.qp_state = state}};
  if (rdma_init_qp_attr(&id, &at.values, &at.mask) == 0) return at;
  return text::system_error("the kernel's CM has no attributes for the queue pair", errno,
                            "The peer may have given up: connect again");
}

}  // namespace

Result<> checked(int result, std::string_view action) {
  if (result == 0) return {};
  const int error = errno;
  return text::system_error(fmt::format("the kernel's CM cannot {}", action), error);
}

Result<Channel> Channel::open() {
  Channel opened{rdma_create_event_channel()};
  if (!opened.channel_) {
    const int error = errno;
    return text::system_error(
        "cannot open the kernel's CM", error,
        error == EACCES ? "Give your user read and write access to /dev/infiniband/rdma_cm"
                        : "Load its module with 'modprobe rdma_ucm'");
  }
  if (const auto set = data::set_nonblocking(opened.descriptor()); !set) return set.error();
  return opened;
}

Result<Id> Channel::bind(Ends ends, std::optional<QpType> type) {
  return bind_as(ends, verbs_type(type));
}

Result<Id> Channel::bind_as(Ends ends, int type) {
  rdma_cm_id* made = nullptr;
  if (ends.space != RDMA_PS_IB || type == IBV_QPT_RC) {
    if (rdma_create_id(channel_.get(), &made, nullptr, ends.space) != 0)
      return cannot_bind(errno, ends);
    Id id{made};
    int one_family = 0;  // Whatever the system's default, `::` is to take IPv4 too.
    rdma_set_option(made, RDMA_OPTION_ID, RDMA_OPTION_ID_AFONLY, &one_family, sizeof one_family);
    if (rdma_bind_addr(made, &ends.source.any) != 0) return cannot_bind(errno, ends);
    return id;
  }
  // Only rdma_create_ep takes a type. As "passive" it just binds, where otherwise it would block.
  rdma_addrinfo wanted{.ai_flags = RAI_PASSIVE,
                       .ai_family = ends.source.any.sa_family,
                       .ai_qp_type = type,
                       .ai_port_space = ends.space,
                       .ai_src_len = size_of(ends.source),
                       .ai_src_addr = &ends.source.any};
  if (rdma_create_ep(&made, &wanted, nullptr, nullptr) != 0) return cannot_bind(errno, ends);
  Id id{made};
  const auto moved = checked(rdma_migrate_id(made, channel_.get()), "move an ID to our channel");
  if (!moved) return moved.error();
  return id;
}

std::optional<CmEvent> Channel::poll() {
  rdma_cm_event* taken = nullptr;
  if (rdma_get_cm_event(channel_.get(), &taken) != 0) return std::nullopt;
  const data::Owned<rdma_cm_event, rdma_ack_cm_event> event{taken};
  const Bytes data{static_cast<const std::uint8_t*>(event->param.conn.private_data),
                   event->param.conn.private_data_len};
  return CmEvent{event->event,
                 event->status,
                 event->id,
                 event->listen_id,
                 {data.begin(), data.end()},
                 Qpn{event->param.ud.qp_num},
                 QKey{event->param.ud.qkey}};
}

unsigned scope_of(const Path& path) {
  if (!path.local_gid.is_link_local()) return 0;
  std::vector<unsigned> interfaces;
  for (const port::LocalAddress& local : port::local_addresses()) {
    if (local.gid == path.local_gid) interfaces.push_back(local.index);
  }
  if (interfaces.empty()) return 0;
  return interfaces[port::choose_interface(interfaces, path.remote_gid)];
}

int resolve_address(rdma_cm_id& id, Address destination) {
  return rdma_resolve_addr(&id, nullptr, &destination.any, kAddressMs);
}

int resolve_route(rdma_cm_id& id, std::optional<std::uint8_t> traffic_class,
                  std::optional<std::uint8_t> ack_timeout) {
  const auto set = [&](int option, std::optional<std::uint8_t> value) {
    return !value || rdma_set_option(&id, RDMA_OPTION_ID, option, &*value, sizeof *value) == 0;
  };
  if (!set(RDMA_OPTION_ID_TOS, traffic_class) || !set(RDMA_OPTION_ID_ACK_TIMEOUT, ack_timeout))
    return -1;
  return rdma_resolve_route(&id, kRouteMs);
}

int set_path(rdma_cm_id& id, ServiceId service, const Path& path) {
  ibv_path_data data = path_data(service, path);
  return rdma_set_option(&id, RDMA_OPTION_IB, RDMA_OPTION_IB_PATH, &data, sizeof data);
}

std::vector<std::uint8_t> request_data(rdma_cm_id& id, bool infiniband, ServiceId service,
                                       const Path& path, Bytes data,
                                       const std::optional<Gid>& ipv4) {
  // For an IP address, the kernel writes the header.
  if (!infiniband) return {data.begin(), data.end()};
  return with_ip_cm_header(service, path, ntohs(rdma_get_src_port(&id)), data, ipv4);
}

Error event_error(const CmEvent& event, std::string_view peer) {
  return text::system_error(
      fmt::format("the kernel's CM reports {} for {}", rdma_event_str(event.type), peer),
      std::abs(event.status), "Check the route to it with 'fpgacm doctor PEER'");
}

Result<Path> route_of(const rdma_cm_id& id, bool infiniband) {
  if (id.route.num_paths > 0) return path_of(infiniband, *id.route.path_rec);
  return Error{ErrorCode::kNoPath, "the kernel's CM gave no path for the connection"};
}

Result<QpAttributes> attributes_of(rdma_cm_id& id, Role role, bool infiniband) {
  const auto path = route_of(id, infiniband);
  if (!path) return path.error();
  const auto rtr = attributes_at(id, IBV_QPS_RTR);
  if (!rtr) return rtr.error();
  const auto rts = attributes_at(id, IBV_QPS_RTS);
  if (!rts) return rts.error();
  return attributes_of(role, *path, *rtr, *rts);
}

rdma_conn_param parameters_for(const rdma_cm_id& id, Qpn qpn, const QpOptions& options,
                               Bytes private_data) {
  ibv_device_attr limits{};
  ibv_query_device(id.verbs, &limits);
  // To librdmacm, 255 means "as many as there can be".
  const auto within = [](int wanted, int limit) {
    return static_cast<std::uint8_t>(std::min({wanted, limit, RDMA_MAX_RESP_RES - 1}));
  };
  return {.private_data = private_data.data(),
          .private_data_len = static_cast<std::uint8_t>(private_data.size()),
          .responder_resources = within(options.responder_resources, limits.max_qp_rd_atom),
          .initiator_depth = within(options.initiator_depth, limits.max_qp_init_rd_atom),
          .retry_count = options.retry_count,
          .rnr_retry_count = options.rnr_retry_count,
          .qp_num = qpn.value};
}

}  // namespace fpgacm::host::kernel
