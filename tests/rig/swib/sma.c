/* The subnet management agent: the least that OpenSM needs to make the port Active. */
#include <rdma/ib_mad.h>

#include "swib.h"

static void announce(struct rxe_dev* rxe, bool happened, enum ib_event_type what) {
  struct ib_event event = {.device = &rxe->ib_dev, .element.port_num = 1, .event = what};

  if (happened) ib_dispatch_event(&event);
}

static void get_node_info(struct rxe_dev* rxe, struct ib_node_info* info) {
  *info = (struct ib_node_info){.base_version = 1,
                                .class_version = 1,
                                .node_type = RDMA_NODE_IB_CA,
                                .num_ports = 1,
                                .sys_guid = rxe->attr.sys_image_guid,
                                .node_guid = rxe->ib_dev.node_guid,
                                .port_guid = rxe->port.port_guid,
                                .partition_cap = cpu_to_be16(1),
                                .local_port_num = 1};
}

static void get_port_info(struct rxe_dev* rxe, struct ib_port_info* info) {
  const struct ib_port_attr* port = &rxe->port.attr;

  *info = (struct ib_port_info){
      .gid_prefix = rxe->port.subnet_prefix,
      .lid = cpu_to_be16(port->lid),
      .sm_lid = cpu_to_be16(port->sm_lid),
      .cap_mask = cpu_to_be32(port->port_cap_flags),
      .local_port_num = 1,
      .link_width_enabled = 3, /* 1X and 4X */
      .link_width_supported = 3,
      .link_width_active = port->active_width,
      .linkspeed_portstate = 7 << 4 | port->state, /* SDR to QDR */
      .portphysstate_linkdown = port->phys_state << 4 | IB_PORT_PHYS_STATE_POLLING,
      .linkspeedactive_enabled = port->active_speed << 4 | 7,
      .neighbormtu_mastersmsl = port->active_mtu << 4 | port->sm_sl,
      .vlcap_inittype = 1 << 4, /* VL 0 alone */
      .inittypereply_mtucap = port->max_mtu,
      .operationalvl_pei_peo_fpi_fpo = 1 << 4,
      .guid_cap = 1,
      .clientrereg_resv_subnetto = port->subnet_timeout,
      .resv_resptimevalue = 18,
  };
}

static void set_port_info(struct rxe_dev* rxe, const struct ib_port_info* info) {
  struct ib_port_attr* port = &rxe->port.attr;
  const struct ib_port_attr was = *port;
  bool new_prefix = info->gid_prefix != rxe->port.subnet_prefix;
  u8 state = info->linkspeed_portstate & 15, mtu = info->neighbormtu_mastersmsl >> 4;

  rxe->port.subnet_prefix = info->gid_prefix;
  port->lid = be16_to_cpu(info->lid);
  port->sm_lid = be16_to_cpu(info->sm_lid);
  port->sm_sl = info->neighbormtu_mastersmsl & 15;
  port->subnet_timeout = info->clientrereg_resv_subnetto & 31;
  if (mtu >= IB_MTU_256 && mtu <= port->max_mtu) port->active_mtu = mtu;
  if (state == IB_PORT_ARMED || state == IB_PORT_ACTIVE) port->state = state;
  if (state == IB_PORT_DOWN) /* The link trains again at once. */
    port->state = IB_PORT_INIT;

  announce(rxe, new_prefix, IB_EVENT_GID_CHANGE);
  announce(rxe, port->lid != was.lid, IB_EVENT_LID_CHANGE);
  announce(rxe, port->sm_lid != was.sm_lid || port->sm_sl != was.sm_sl, IB_EVENT_SM_CHANGE);
  announce(rxe, info->clientrereg_resv_subnetto >> 7, IB_EVENT_CLIENT_REREGISTER);
  announce(rxe, was.state != IB_PORT_ACTIVE && port->state == IB_PORT_ACTIVE, IB_EVENT_PORT_ACTIVE);
  announce(rxe, was.state == IB_PORT_ACTIVE && port->state != IB_PORT_ACTIVE, IB_EVENT_PORT_ERR);
}

int swib_process_mad(struct ib_device* device, int flags, u32 port, const struct ib_wc* wc,
                     const struct ib_grh* grh, const struct ib_mad* in, struct ib_mad* out,
                     size_t* size, u16* pkey_index) {
  const struct ib_smp* ask = (const struct ib_smp*)in;
  struct ib_smp* answer = (struct ib_smp*)out;
  struct rxe_dev* rxe = to_rdev(device);
  bool directed = ask->mgmt_class == IB_MGMT_CLASS_SUBN_DIRECTED_ROUTE;
  bool set = ask->method == IB_MGMT_METHOD_SET;

  /* Success with no reply leaves the MAD to whoever has registered for it, such as OpenSM. */
  if ((!directed && ask->mgmt_class != IB_MGMT_CLASS_SUBN_LID_ROUTED) ||
      (!set && ask->method != IB_MGMT_METHOD_GET) || ask->attr_id == IB_SMP_ATTR_SM_INFO)
    return IB_MAD_RESULT_SUCCESS;

  *answer = *ask;
  answer->method = IB_MGMT_METHOD_GET_RESP;
  answer->status = directed ? IB_SMP_DIRECTION : 0;
  memset(answer->data, 0, sizeof(answer->data));
  switch (ask->attr_id) {
    case IB_SMP_ATTR_NODE_DESC:
      memcpy(answer->data, device->node_desc, sizeof(answer->data));
      break;
    case IB_SMP_ATTR_NODE_INFO: get_node_info(rxe, (struct ib_node_info*)answer->data); break;
    case IB_SMP_ATTR_PORT_INFO:
      if (set) set_port_info(rxe, (const struct ib_port_info*)ask->data);
      get_port_info(rxe, (struct ib_port_info*)answer->data);
      break;
    case IB_SMP_ATTR_GUID_INFO: memcpy(answer->data, &rxe->port.port_guid, 8); break;
    case IB_SMP_ATTR_PKEY_TABLE: put_unaligned_be16(IB_DEFAULT_PKEY_FULL, answer->data); break;
    default: answer->status |= cpu_to_be16(IB_MGMT_MAD_STATUS_UNSUPPORTED_METHOD_ATTRIB);
  }
  return IB_MAD_RESULT_SUCCESS | IB_MAD_RESULT_REPLY;
}
