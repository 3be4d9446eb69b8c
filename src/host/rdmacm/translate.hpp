// Between our terms and those of librdmacm. Nothing here calls it.
#pragma once

#include <infiniband/ib.h>
#include <infiniband/sa.h>
#include <rdma/rdma_cma.h>

#include <cstdint>
#include <optional>

#include <fpgacm/host.hpp>

#include "mad/timing.hpp"
#include "port/routes.hpp"
#include "text/advice.hpp"

namespace fpgacm::host::kernel {

/// Where an ID is bound or leads: by AF_IB on InfiniBand, and by IP on RoCE.
struct Address {
  union {
    sockaddr_storage storage;
    sockaddr any;
    sockaddr_ib ib;
    port::SocketAddress ip;
  };
};

struct Ends {
  rdma_port_space space = RDMA_PS_TCP;
  Address source{};
  Address destination{};
};

// What the kernel's CM cannot do is kUnsupported, and names the back end that can.
Result<> check_connect(bool infiniband, ServiceId service, const ConnectOptions& options);
Result<> check_listen(ServiceId service);
Result<> check_qp(const QpOptions& options);
Error cannot(std::string_view what, const text::Advice& instead = {});

/// `scope` is the interface of a link-local IP address.
Ends connecting_ends(bool infiniband, ServiceId service, const Path& path, unsigned scope);
Ends listening_ends(bool infiniband, ServiceId service, const std::optional<Gid>& bind,
                    unsigned scope);

/// How long to wait for the answer to a REQ before we start afresh, with `left` until the deadline.
/// Empty if Linux will resend it in time: that is better, since a slow peer keeps its request.
std::optional<Duration> own_resend_wait(const Path& path, Duration left);

/// For RDMA_OPTION_IB_PATH.
ibv_path_data path_data(ServiceId service, const Path& path);
Path path_of(bool infiniband, const ibv_sa_path_rec& record);

/// What rdma_init_qp_attr gives for one state.
struct StateAttributes {
  ibv_qp_attr values{};
  int mask = 0;
};

/// All but `qp_num` and `min_rnr_timer`, which the kernel does not know.
QpAttributes attributes_of(Role role, Path path, const StateAttributes& rtr,
                           const StateAttributes& rts);

}  // namespace fpgacm::host::kernel
