/* Included first in each of rxe's files. Linux sees an XRC queue pair's true type, and rxe sees RC.
 */
#ifndef SWIB_AS_RC_H
#define SWIB_AS_RC_H

#include "rxe/rxe.h"

static inline bool is_xrc(const struct rxe_qp* qp) {
  return qp->ibqp.qp_type == IB_QPT_XRC_INI || qp->ibqp.qp_type == IB_QPT_XRC_TGT;
}

#define qp_type(qp) (is_xrc(qp) ? IB_QPT_RC : (qp)->ibqp.qp_type)
#define wr_opcode_mask(opcode, qp) (rxe_wr_opcode_info[opcode].mask[qp_type(qp)])

/* But Linux judges each transition by the true type. rxe's one call of this has a `qp` in scope. */
#define ib_modify_qp_is_ok(from, to, type, mask) \
  ib_modify_qp_is_ok(from, to, qp->ibqp.qp_type, mask)

#endif
