// What a handshake settles: the values that one side programs into its queue pair.
#pragma once

#include <cstdint>
#include <optional>

#include <fpgacm/ids.hpp>
#include <fpgacm/path.hpp>

namespace fpgacm {

/// With XRC, the side that connects is the initiator and the side that accepts is the target.
enum class QpType : std::uint8_t { kRc, kUc, kXrc };

enum class Role : std::uint8_t { kActive, kPassive };

/// Members are named after those of `struct ibv_qp_attr`. One that the QP type lacks is zero.
struct QpAttributes {
  QpType type = QpType::kRc;
  Role role = Role::kActive;
  Qpn qp_num;

  // INIT, with the P_Key of `path`. Remote write is always allowed.
  bool remote_read = false;  ///< Allow remote read and atomics.

  // RTR, with the address and MTU of `path`.
  Path path;
  Qpn dest_qp_num;
  Psn rq_psn;  ///< The PSN that this side advertised: the first that it will receive.
  std::uint8_t max_dest_rd_atomic = 0;
  std::uint8_t min_rnr_timer = 0;
  std::optional<Path> alt_path;
  std::uint8_t alt_timeout = 0;

  // RTS.
  Psn sq_psn;  ///< The PSN that the peer advertised: the first that this side sends.
  std::uint8_t max_rd_atomic = 0;
  std::uint8_t retry_cnt = 0;
  std::uint8_t rnr_retry = 0;
  std::uint8_t timeout = 0;

  friend constexpr bool operator==(const QpAttributes&, const QpAttributes&) = default;
};

}  // namespace fpgacm
