// librdmacm's channel, IDs and events, as objects that free themselves and never block.
#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "data/qp/verbs/device.hpp"
#include "host/rdmacm/translate.hpp"

namespace fpgacm::host::kernel {

using Id = data::Owned<rdma_cm_id, rdma_destroy_id>;

/// A copy: the library's own has been acknowledged, so the ID may be destroyed at any time.
struct CmEvent {
  rdma_cm_event_type type{};
  int status = 0;
  rdma_cm_id* id = nullptr;  ///< Of a request, a new one that the receiver must own.
  rdma_cm_id* listener = nullptr;
  std::vector<std::uint8_t> private_data;
  Qpn qpn;  ///< With `qkey`, the answer to a lookup.
  QKey qkey;
};

/// It must outlive its IDs.
class Channel {
 public:
  static Result<Channel> open();

  /// An ID bound to `ends.source`. With no type, it takes all that its port space carries.
  Result<Id> bind(Ends ends, std::optional<QpType> type);
  /// The same for any `enum ibv_qp_type`.
  Result<Id> bind_as(Ends ends, int type);
  std::optional<CmEvent> poll();
  [[nodiscard]] int descriptor() const { return channel_->fd; }

 private:
  explicit Channel(rdma_event_channel* channel) : channel_(channel) {}

  data::Owned<rdma_event_channel, rdma_destroy_event_channel> channel_;
};

/// For a call that returns 0, or else sets errno.
Result<> checked(int result, std::string_view action);

/// The interface of a path from a link-local IP address, and otherwise 0.
unsigned scope_of(const Path& path);

// These three start a step, whose end is an event. They return 0, or else set errno.
/// If the peer's MAC does not come soon, the event has -ETIMEDOUT: try again with a new ID.
int resolve_address(rdma_cm_id& id, Address destination);
/// With no class, it has the port's default. `ack_timeout` is an exponent.
int resolve_route(rdma_cm_id& id, std::optional<std::uint8_t> traffic_class = {},
                  std::optional<std::uint8_t> ack_timeout = {});
/// In place of `resolve_route`.
int set_path(rdma_cm_id& id, ServiceId service, const Path& path);

/// The private data for `rdma_connect`.
std::vector<std::uint8_t> request_data(rdma_cm_id& id, bool infiniband, ServiceId service,
                                       const Path& path, Bytes data,
                                       const std::optional<Gid>& ipv4);

/// For an event that reports a failure of which we know no more.
Error event_error(const CmEvent& event, std::string_view peer);

/// Once the ID has a route.
Result<Path> route_of(const rdma_cm_id& id, bool infiniband);
/// Once the peer's REQ or REP has come.
Result<QpAttributes> attributes_of(rdma_cm_id& id, Role role, bool infiniband);

/// With read depths that the ID's adapter can honour. It points into `private_data`.
rdma_conn_param parameters_for(const rdma_cm_id& id, Qpn qpn, const QpOptions& options,
                               Bytes private_data);

}  // namespace fpgacm::host::kernel
