// A stream from a board that has no CM.
#include <algorithm>
#include <mutex>
#include <optional>

#include "bindings/c/call.hpp"
#include "bindings/c/handles.hpp"
#include "bindings/c/options.hpp"
#include "bindings/c/sized.hpp"

using namespace fpgacm;
using namespace fpgacm::c_api;

struct fpgacm_inlet {
  Inlet inlet;
  std::mutex starting{};  ///< Any thread may make any call.
};

namespace {

fpgacm_inlet_info info_of_inlet(const Inlet& inlet) {
  fpgacm_inlet_info info{.qpn = inlet.qpn().value,
                         .psn = inlet.psn().value,
                         .rkey = inlet.rkey(),
                         .address = inlet.address(),
                         .size = inlet.size(),
                         .memory = inlet.memory().data()};
  std::ranges::copy(inlet.path().local_gid.bytes, info.local_gid);
  return info;
}

}  // namespace

fpgacm_code fpgacm_host_inlet(fpgacm_host* host, const char* peer,
                              const fpgacm_connect_options* connect,
                              const fpgacm_receive_options* receive,
                              const fpgacm_inlet_options* options, fpgacm_inlet** inlet,
                              fpgacm_error* error) {
  return call(error, {{"host", host}, {"peer", peer}, {"inlet", cleared(inlet)}}, [&] {
    const auto address = find_peer(peer);
    if (!address) return tell(error, address.error());
    const auto ring = receive_options(connect, receive);
    if (!ring) return tell(error, ring.error());
    const auto layout = inlet_options(options);
    if (!layout) return tell(error, layout.error());
    return hand_over(host->host.inlet(*address, *layout, *ring), inlet, error);
  });
}

fpgacm_code fpgacm_inlet_get_info(const fpgacm_inlet* inlet, fpgacm_inlet_info* info,
                                  fpgacm_error* error) {
  return call(error, {{"inlet", inlet}, {"info", info}}, [&] {
    const Result<> valid = check_size(*info, "fpgacm_inlet_info");
    if (valid) write_sized(info_of_inlet(inlet->inlet), info);
    return tell(error, valid);
  });
}

fpgacm_code fpgacm_inlet_set_peer_qpn(fpgacm_inlet* inlet, uint32_t peer_qpn, fpgacm_error* error) {
  return call(error, {{"inlet", inlet}}, [&] {
    const std::scoped_lock lock{inlet->starting};
    return tell(error, inlet->inlet.set_peer_qpn(Qpn{peer_qpn}));
  });
}

fpgacm_code fpgacm_inlet_start(fpgacm_inlet* inlet, uint32_t peer_qpn, fpgacm_stream** stream,
                               fpgacm_error* error) {
  return call(error, {{"inlet", inlet}, {"stream", cleared(stream)}}, [&] {
    const std::scoped_lock lock{inlet->starting};
    const auto given = peer_qpn != 0 ? std::optional{Qpn{peer_qpn}} : std::nullopt;
    return hand_over(inlet->inlet.start(given), stream, error);
  });
}

void fpgacm_inlet_close(fpgacm_inlet* inlet) { delete inlet; }
