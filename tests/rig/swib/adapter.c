/* What ib_core sees: an InfiniBand port, QP 0, and LIDs in addresses and completions. */
#include "swib.h"

static unsigned long long guid = 0x0002c90300000100;
module_param(guid, ullong, 0444);
MODULE_PARM_DESC(guid, "The node GUID. The port's is one more.");

u32 swib_qp0_index;
static struct ib_device_ops roce_ops;

static enum rdma_link_layer link_layer(struct ib_device* device, u32 port) {
  return IB_LINK_LAYER_INFINIBAND;
}

static int immutable(struct ib_device* device, u32 port, struct ib_port_immutable* out) {
  *out = (struct ib_port_immutable){.core_cap_flags = RDMA_CORE_PORT_IBA_IB,
                                    .max_mad_size = IB_MGMT_MAD_SIZE,
                                    .pkey_tbl_len = 1,
                                    .gid_tbl_len = 1};
  return 0;
}

static int query_port(struct ib_device* device, u32 port, struct ib_port_attr* out) {
  *out = to_rdev(device)->port.attr;
  out->subnet_prefix = be64_to_cpu(to_rdev(device)->port.subnet_prefix);
  return 0;
}

static int query_gid(struct ib_device* device, u32 port, int index, union ib_gid* out) {
  out->global.subnet_prefix = to_rdev(device)->port.subnet_prefix;
  out->global.interface_id = to_rdev(device)->port.port_guid;
  return index ? -EINVAL : 0;
}

/* rxe has no QP 0. So it is made as a UD QP, and then follows QP 1's rules under the number 0. */
static int create_qp(struct ib_qp* qp, struct ib_qp_init_attr* init, struct ib_udata* udata) {
  int error;

  if (init->qp_type != IB_QPT_SMI) return roce_ops.create_qp(qp, init, udata);
  qp->qp_type = init->qp_type = IB_QPT_UD;
  error = roce_ops.create_qp(qp, init, udata);
  init->qp_type = IB_QPT_SMI;
  if (error) return error;
  swib_qp0_index = qp->qp_num;
  qp->qp_num = 0;
  qp->qp_type = IB_QPT_GSI;
  to_rqp(qp)->attr.port_num = 1;
  return 0;
}

/* Runs where rxe would register its RoCE device, and turns that into ours first. */
int swib_register(struct ib_device* device, const char* name, struct device* dma) {
  struct rxe_dev* rxe = to_rdev(device);
  struct ib_port_attr* port = &rxe->port.attr;

  roce_ops = device->ops;
  device->ops.get_link_layer = link_layer;
  device->ops.get_port_immutable = immutable;
  device->ops.query_port = query_port;
  device->ops.query_gid = query_gid;
  device->ops.create_qp = create_qp;
  device->ops.process_mad = swib_process_mad;
  device->ops.enable_driver = NULL;
  swib_add_xrc(device);

  device->node_guid = rxe->attr.sys_image_guid = cpu_to_be64(guid);
  rxe->port.port_guid = cpu_to_be64(guid + 1);
  snprintf(device->node_desc, sizeof(device->node_desc), "swib %016llx", guid);
  port->state = IB_PORT_INIT;
  port->phys_state = IB_PORT_PHYS_STATE_LINK_UP;
  port->active_width = IB_WIDTH_4X;
  port->active_speed = IB_SPEED_QDR;
  port->gid_tbl_len = 1;
  port->port_cap_flags = IB_PORT_SYS_IMAGE_GUID_SUP | IB_PORT_CLIENT_REG_SUP;
  return ib_device_set_netdev(device, NULL, 1) ?: ib_register_device(device, name, dma);
}

int rxe_av_chk_attr(struct rxe_dev* rxe, struct rdma_ah_attr* attr) {
  return attr->sl > 15 ? -EINVAL : 0;
}

void rxe_init_av(struct rdma_ah_attr* attr, struct rxe_av* av) {
  rxe_av_from_attr(attr->port_num, av, attr);
  *route_of(av) = (struct local_route){attr->ib.dlid, attr->sl, attr->ah_flags & IB_AH_GRH};
}

void rxe_av_to_attr(struct rxe_av* av, struct rdma_ah_attr* attr) {
  *attr = (struct rdma_ah_attr){.type = RDMA_AH_ATTR_TYPE_IB,
                                .port_num = av->port_num,
                                .sl = route_of(av)->sl,
                                .ib.dlid = route_of(av)->dlid};
  if (route_of(av)->global)
    rdma_ah_set_grh(attr, (union ib_gid*)&av->grh.dgid, av->grh.flow_label, 0, av->grh.hop_limit,
                    av->grh.traffic_class);
}

/* The LRH of the packet that a QP is receiving: it heads the QP's queue until it is complete. */
static const u8* current_lrh(struct rxe_dev* rxe, u32 index) {
  struct rxe_qp* qp = rxe_pool_get_index(&rxe->qp_pool, index);
  struct sk_buff* skb = qp ? skb_peek(&qp->req_pkts) : NULL;

  if (qp) rxe_put(qp);
  return skb ? lrh_of(skb) : NULL;
}

/* rxe says that every packet had a GRH, and gives no LID or SL. */
int swib_complete_receive(struct rxe_cq* cq, struct rxe_cqe* cqe, int solicited) {
  u32 index = cq->is_user ? cqe->uibwc.qp_num : to_rqp(cqe->ibwc.qp)->elem.index;
  const u8* lrh = current_lrh(to_rdev(cq->ibcq.device), index);
  u32 untrue = IB_WC_WITH_NETWORK_HDR_TYPE;

  if (!lrh) return rxe_cq_post(cq, cqe, solicited);
  if ((lrh[1] & 3) != NEXT_IS_GRH) untrue |= IB_WC_GRH;
  if (cq->is_user) {
    cqe->uibwc.wc_flags &= ~untrue;
    cqe->uibwc.slid = get_unaligned_be16(lrh + 6);
    cqe->uibwc.sl = lrh[1] >> 4;
  } else {
    cqe->ibwc.wc_flags &= ~untrue;
    cqe->ibwc.slid = get_unaligned_be16(lrh + 6);
    cqe->ibwc.sl = lrh[1] >> 4;
  }
  return rxe_cq_post(cq, cqe, solicited);
}
