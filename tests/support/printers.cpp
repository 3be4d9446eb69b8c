#include "support/printers.hpp"

#include "text/format.hpp"

namespace fpgacm {

void PrintTo(const Gid& gid, std::ostream* out) { *out << to_string(gid); }
void PrintTo(QpType type, std::ostream* out) { *out << to_string(type); }
void PrintTo(const Error& error, std::ostream* out) { *out << to_string(error); }

void PrintTo(const Path& path, std::ostream* out) {
  *out << fmt::format(
      "{{{} LID {} to {} LID {}, pkey {}, sl {}, traffic_class {}, flow_label {:#x}, hop_limit {}, "
      "mtu {}, rate {}, packet_lifetime {}}}",
      path.local_gid, path.local_lid, path.remote_gid, path.remote_lid, path.pkey, path.sl,
      path.traffic_class, path.flow_label, path.hop_limit, mtu_bytes(path.mtu), path.rate,
      path.packet_lifetime);
}

void PrintTo(const QpAttributes& qp, std::ostream* out) {
  *out << fmt::format(
      "{} {} QP {} to {}, rq_psn {}, sq_psn {}, remote_read {}, max_dest_rd_atomic {}, "
      "max_rd_atomic {}, min_rnr_timer {}, retry_cnt {}, rnr_retry {}, timeout {}, path ",
      qp.role == Role::kActive ? "active" : "passive", qp.type, qp.qp_num, qp.dest_qp_num,
      qp.rq_psn, qp.sq_psn, qp.remote_read, qp.max_dest_rd_atomic, qp.max_rd_atomic,
      qp.min_rnr_timer, qp.retry_cnt, qp.rnr_retry, qp.timeout);
  PrintTo(qp.path, out);
  if (!qp.alt_path) return;
  *out << fmt::format(", alt_timeout {}, alt_path ", qp.alt_timeout);
  PrintTo(*qp.alt_path, out);
}

}  // namespace fpgacm
