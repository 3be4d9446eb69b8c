// Connecting, listening, and what a connection tells.
#include <algorithm>
#include <utility>

#include "bindings/c/call.hpp"
#include "bindings/c/handles.hpp"
#include "bindings/c/options.hpp"
#include "bindings/c/sized.hpp"
#include "host/api/access.hpp"
#include "host/api/established.hpp"
#include "host/core.hpp"

using namespace fpgacm;
using namespace fpgacm::c_api;

namespace {

fpgacm_connection_info info_for_c(ConnectionId id, const ConnectionInfo& info) {
  const QpAttributes& qp = info.qp;
  fpgacm_connection_info out{.qp_type = static_cast<uint32_t>(qp.type),
                             .id = static_cast<uint64_t>(id),
                             .service = info.service.value,
                             .remote_ca_guid = info.remote_ca_guid.value,
                             .qp_num = qp.qp_num.value,
                             .dest_qp_num = qp.dest_qp_num.value,
                             .rq_psn = qp.rq_psn.value,
                             .sq_psn = qp.sq_psn.value,
                             .mtu = mtu_bytes(qp.path.mtu),
                             .flow_label = qp.path.flow_label,
                             .local_lid = qp.path.local_lid.value,
                             .remote_lid = qp.path.remote_lid.value,
                             .pkey = qp.path.pkey.value,
                             .sl = qp.path.sl,
                             .traffic_class = qp.path.traffic_class,
                             .hop_limit = qp.path.hop_limit,
                             .rate = qp.path.rate,
                             .max_dest_rd_atomic = qp.max_dest_rd_atomic,
                             .max_rd_atomic = qp.max_rd_atomic,
                             .retry_cnt = qp.retry_cnt,
                             .rnr_retry = qp.rnr_retry,
                             .timeout = qp.timeout,
                             .min_rnr_timer = qp.min_rnr_timer};
  std::ranges::copy(qp.path.local_gid.bytes, out.local_gid);
  std::ranges::copy(qp.path.remote_gid.bytes, out.remote_gid);
  out.private_data_size =
      static_cast<uint32_t>(std::min(info.private_data.size(), sizeof out.private_data));
  std::copy_n(info.private_data.begin(), out.private_data_size, out.private_data);
  return out;
}

// The next two use the core, because `Host::wait` cannot tell a wake from a signal, and would take
// the events that another thread waits for.

Result<fpgacm_connection_info> take_request(Host& listener, Milliseconds timeout) {
  host::Core& core = *host::Access::core(listener);
  const host::Lock lock = core.lock();
  const auto request = core.await_request(core.deadline_after(timeout));
  if (!request) return request.error();
  core.sessions().withdraw_events(**request);
  return info_for_c((*request)->id, (*request)->info);
}

Result<Connection> accept_request(Host& listener, ConnectionId id, const Acceptance& acceptance) {
  host::Core& core = *host::Access::core(listener);
  const host::Lock lock = core.lock();
  const Time deadline = core.deadline_after(acceptance.timeout);
  return host::await_established(core, listener.start_accept(id, acceptance.options), deadline);
}

}  // namespace

fpgacm_code fpgacm_host_connect(fpgacm_host* host, const char* peer,
                                const fpgacm_connect_options* options,
                                fpgacm_connection** connection, fpgacm_error* error) {
  return call(error, {{"host", host}, {"peer", peer}, {"connection", cleared(connection)}}, [&] {
    const auto address = find_peer(peer);
    if (!address) return tell(error, address.error());
    const auto settled = connect_options(options);
    if (!settled) return tell(error, settled.error());
    return hand_over(host->host.connect(*address, settled->service, settled->connect), connection,
                     error);
  });
}

fpgacm_code fpgacm_host_listen(fpgacm_host* host, const char* service, fpgacm_error* error) {
  return call(error, {{"host", host}, {"service", service}}, [&] {
    const auto id = parse_service_id(service);
    return id ? tell(error, host->host.listen(*id)) : tell(error, id.error());
  });
}

fpgacm_code fpgacm_host_next_request(fpgacm_host* host, int32_t timeout_ms,
                                     fpgacm_connection_info* request, fpgacm_error* error) {
  return call(error, {{"host", host}, {"request", request}}, [&]() -> fpgacm_code {
    if (auto valid = check_size(*request, "fpgacm_connection_info"); !valid) {
      return tell(error, valid);
    }
    const auto taken = take_request(host->host, timeout_of(timeout_ms));
    if (!taken) return tell_of_wait(error, taken.error());
    write_sized(*taken, request);
    return FPGACM_OK;
  });
}

fpgacm_code fpgacm_host_accept(fpgacm_host* host, uint64_t id, const fpgacm_accept_options* options,
                               fpgacm_connection** connection, fpgacm_error* error) {
  return call(error, {{"host", host}, {"connection", cleared(connection)}}, [&] {
    const auto settled = accept_options(options);
    if (!settled) return tell(error, settled.error());
    return hand_over(accept_request(host->host, ConnectionId{id}, *settled), connection, error);
  });
}

fpgacm_code fpgacm_host_reject(fpgacm_host* host, uint64_t id, const void* data, uint64_t size,
                               fpgacm_error* error) {
  return call(error, {{"host", host}}, [&] {
    const auto bytes = bytes_of(data, size, "data");
    if (!bytes) return tell(error, bytes.error());
    return tell(error, host->host.reject(ConnectionId{id}, *bytes));
  });
}

fpgacm_code fpgacm_connection_get_info(const fpgacm_connection* connection,
                                       fpgacm_connection_info* info, fpgacm_error* error) {
  return call(error, {{"connection", connection}, {"info", info}}, [&] {
    const Connection& link = connection->connection;
    const Result<> valid = check_size(*info, "fpgacm_connection_info");
    if (valid) write_sized(info_for_c(link.id(), link.info()), info);
    return tell(error, valid);
  });
}

fpgacm_code fpgacm_connection_why_closed(const fpgacm_connection* connection, fpgacm_error* error) {
  return call(error, {{"connection", connection}}, [&] {
    const auto why = connection->connection.why_closed();
    return why ? tell(error, *why) : fpgacm_code{FPGACM_OK};
  });
}

fpgacm_code fpgacm_connection_disconnect(fpgacm_connection* connection, int32_t timeout_ms,
                                         fpgacm_error* error) {
  return call(error, {{"connection", connection}}, [&] {
    return tell(error, connection->connection.disconnect(timeout_of(timeout_ms)));
  });
}

void fpgacm_connection_close(fpgacm_connection* connection) { delete connection; }
