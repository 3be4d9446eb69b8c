/* XRC on rxe's RC: domains, their SRQs, and both kinds of queue pair. link.c has the wire format.
 */
#include "swib.h"

/* rxe wants a PD and a CQ for each queue pair, and a target has neither. It is given these. */
struct domain {
  struct ib_xrcd xrcd;
  struct ib_pd* pd;
  struct ib_cq* cq;
};

struct swib_qp {
  struct rxe_qp rxe;
  u32 srq_number; /* Of a target's latest message. */
};

static struct ib_device_ops plain_ops;

static struct domain* domain_of(struct ib_xrcd* xrcd) {
  return container_of(xrcd, struct domain, xrcd);
}

static int open_domain(struct ib_xrcd* xrcd, struct ib_udata* udata) {
  const struct ib_cq_init_attr smallest = {.cqe = 1};
  struct domain* domain = domain_of(xrcd);

  domain->pd = ib_alloc_pd(xrcd->device, 0);
  if (IS_ERR(domain->pd)) return PTR_ERR(domain->pd);
  domain->cq = ib_create_cq(xrcd->device, NULL, NULL, NULL, &smallest);
  if (IS_ERR(domain->cq)) ib_dealloc_pd(domain->pd);
  return PTR_ERR_OR_ZERO(domain->cq);
}

static int close_domain(struct ib_xrcd* xrcd, struct ib_udata* udata) {
  ib_destroy_cq(domain_of(xrcd)->cq);
  ib_dealloc_pd(domain_of(xrcd)->pd);
  return 0;
}

static int create_srq(struct ib_srq* srq, struct ib_srq_init_attr* init, struct ib_udata* udata) {
  int error;

  if (init->srq_type != IB_SRQT_XRC) return plain_ops.create_srq(srq, init, udata);
  init->srq_type = IB_SRQT_BASIC;
  error = plain_ops.create_srq(srq, init, udata);
  init->srq_type = IB_SRQT_XRC;
  if (error) return error;
  srq->ext.xrc.srq_num = to_rsrq(srq)->srq_num;
  rxe_finalize(to_rsrq(srq)); /* Only now can it be found by its number, as no other SRQ can. */
  return 0;
}

/* The caller puts it. Another domain's is not found. */
static struct rxe_srq* find_srq(struct rxe_qp* target, u32 number) {
  struct rxe_srq* srq = rxe_pool_get_index(&to_rdev(target->ibqp.device)->srq_pool, number);

  if (!srq || srq->ibsrq.ext.xrc.xrcd == target->ibqp.xrcd) return srq;
  rxe_put(srq);
  return NULL;
}

static bool is_in_message(const struct rxe_qp* qp) {
  return qp->resp.opcode >= 0 && !(rxe_opcode[qp->resp.opcode].mask & RXE_END_MASK);
}

/* One turn of rxe's responder, with the SRQ's receives, memory and CQ as the queue pair's own. */
static int respond_with(struct rxe_qp* qp, struct rxe_srq* srq) {
  struct rxe_pd* pd = qp->pd;
  struct rxe_cq* cq = qp->rcq;
  int result;

  if (srq) {
    qp->pd = srq->pd;
    qp->rcq = to_rcq(srq->ibsrq.ext.cq);
  } else {
    qp->resp.wqe = NULL; /* A receive that was being filled has gone with its SRQ. */
  }
  qp->srq = srq;
  result = rxe_responder(qp);
  qp->srq = NULL;
  qp->rcq = cq;
  qp->pd = pd;
  return result;
}

/* An opcode that is out of sequence makes rxe send "invalid request" and stop the queue pair. */
static int refuse(struct rxe_qp* qp, struct rxe_srq* srq, struct rxe_pkt_info* packet) {
  struct ib_event event = {
      .device = qp->ibqp.device, .element.qp = &qp->ibqp, .event = IB_EVENT_QP_REQ_ERR};
  int result;

  packet->opcode = is_in_message(qp) ? IB_OPCODE_RC_SEND_ONLY : IB_OPCODE_RC_SEND_MIDDLE;
  result = respond_with(qp, srq);
  qp->ibqp.event_handler(&event, qp->ibqp.qp_context);
  return result;
}

/* A target's task. All packets of a message must name one SRQ of its domain. */
static int respond(void* target) {
  struct rxe_qp* qp = target;
  u32* number = &container_of(qp, struct swib_qp, rxe)->srq_number;
  const bool is_ready = qp->resp.state == QP_STATE_READY;
  struct sk_buff* skb = is_ready ? skb_peek(&qp->req_pkts) : NULL;
  const bool is_next = skb && SKB_TO_PKT(skb)->psn == qp->resp.psn;
  struct rxe_srq* srq;
  int result;

  if (is_ready && !skb) return -EAGAIN;
  if (is_next && !is_in_message(qp)) *number = srq_number_of(skb);
  srq = find_srq(qp, *number);
  if (is_next && (!srq || srq_number_of(skb) != *number))
    result = refuse(qp, srq, SKB_TO_PKT(skb));
  else
    result = respond_with(qp, srq);
  if (srq) rxe_put(srq);
  return result;
}

static int create_initiator(struct ib_qp* qp, struct ib_qp_init_attr* init,
                            struct ib_udata* udata) {
  struct ib_qp_init_attr rc = *init;
  int error;

  rc.qp_type = IB_QPT_RC;
  rc.recv_cq = rc.send_cq;
  error = plain_ops.create_qp(qp, &rc, udata);
  init->cap = rc.cap;
  return error;
}

static int create_target(struct ib_qp* qp, struct ib_qp_init_attr* init) {
  struct domain* domain = domain_of(init->xrcd);
  struct ib_qp_init_attr rc = {.qp_type = IB_QPT_RC, .send_cq = domain->cq, .recv_cq = domain->cq};
  int error;

  qp->pd = domain->pd;
  error = plain_ops.create_qp(qp, &rc, NULL);
  qp->pd = NULL;
  if (!error) to_rqp(qp)->resp.task.func = respond;
  return error;
}

static int create_qp(struct ib_qp* qp, struct ib_qp_init_attr* init, struct ib_udata* udata) {
  if (init->qp_type == IB_QPT_XRC_INI) return create_initiator(qp, init, udata);
  if (init->qp_type == IB_QPT_XRC_TGT) return create_target(qp, init);
  return plain_ops.create_qp(qp, init, udata);
}

void swib_add_xrc(struct ib_device* device) {
  plain_ops = device->ops;
  device->ops.alloc_xrcd = open_domain;
  device->ops.dealloc_xrcd = close_domain;
  device->ops.create_srq = create_srq;
  device->ops.create_qp = create_qp;
  device->ops.size_ib_xrcd = sizeof(struct domain);
  device->ops.size_ib_qp = sizeof(struct swib_qp);
  to_rdev(device)->attr.device_cap_flags |= IB_DEVICE_XRC;
}
