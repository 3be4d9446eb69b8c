/* The link: frames from LRH to VCRC. eth1 is only the cable, and carries no Ethernet header. */
#include <linux/crc32.h>
#include <linux/rtnetlink.h>

#include "swib.h"
#include "work.h"

enum { SERVICE_BITS = 0xe0, XRC_SERVICE = 0xa0 }; /* Of an opcode. */

static struct rxe_dev* adapter;
static u16 vcrc_table[256];

static u16 vcrc(const u8* frame, size_t size) {
  u16 crc = 0xffff;

  while (size--) crc = (crc >> 8) ^ vcrc_table[(crc ^ *frame++) & 0xff];
  return ~crc;
}

static size_t bth_offset(const u8* frame) {
  return (frame[1] & 3) == NEXT_IS_GRH ? LRH + GRH : LRH;
}

/* Fields that a switch or router may change count as ones. */
static u32 icrc(const u8* frame, size_t size) {
  size_t headers = bth_offset(frame) + BTH;
  u8 masked[LRH + GRH + BTH];

  memcpy(masked, frame, headers);
  masked[0] |= 0xf0;
  masked[bth_offset(frame) + 4] = 0xff;
  if (bth_offset(frame) > LRH) {
    memset(masked, 0xff, LRH + 4);
    masked[LRH] = frame[LRH] | 0x0f;
    masked[LRH + 7] = 0xff;
  }
  return ~crc32_le(crc32_le(~0, masked, headers), frame + headers, size - headers);
}

static bool is_multicast(u16 lid) { return lid >= 0xc000 && lid != PERMISSIVE_LID; }

/* Why a port would drop this frame, or NULL. */
static const char* fault_in(const u8* frame, size_t size) {
  const struct ib_port_attr* port = &adapter->port.attr;
  bool management;
  u16 dlid;

  if (size < LRH || (frame[1] & 3) < NEXT_IS_BTH || size < bth_offset(frame) + BTH + ICRC + VCRC)
    return "no transport header";
  if ((get_unaligned_be16(frame + 4) & 0x7ff) * 4 + VCRC != size) return "wrong length in the LRH";
  if (vcrc(frame, size - VCRC) != get_unaligned_le16(frame + size - VCRC)) return "wrong VCRC";
  if (icrc(frame, size - VCRC - ICRC) != get_unaligned_le32(frame + size - VCRC - ICRC))
    return "wrong ICRC";
  management = frame[0] >> 4 == MANAGEMENT_VL;
  if (management != !get_unaligned_be24(frame + bth_offset(frame) + 5))
    return "VL 15 and QP 0 belong together";
  if (!management && port->state < IB_PORT_ARMED) return "the port is not armed";
  dlid = get_unaligned_be16(frame + 2);
  if (dlid != port->lid && (management ? dlid != PERMISSIVE_LID : !is_multicast(dlid)))
    return "not our LID";
  return NULL;
}

/* XRC's packets are RC's with other opcodes, and an XRCETH after each request's BTH. */
static void xrc_to_rc(struct sk_buff* skb, struct rxe_pkt_info* packet) {
  skb->mark = CAME_AS_XRC;
  packet->hdr[0] &= ~SERVICE_BITS;
  if (!(rxe_opcode[packet->hdr[0]].mask & RXE_REQ_MASK)) return;
  skb->mark |= get_unaligned_be24(packet->hdr + BTH + 1);
  packet->hdr = memmove(skb_pull(skb, XRCETH), packet->hdr, BTH);
  packet->paylen -= XRCETH;
}

static void rc_to_xrc(struct sk_buff* skb, const struct rxe_pkt_info* packet) {
  const size_t headers = bth_offset(skb->data) + BTH;
  u8* frame;

  packet->hdr[0] |= XRC_SERVICE;
  if (!(packet->mask & RXE_REQ_MASK)) return;
  frame = skb_push(skb, XRCETH);
  memmove(frame, frame + XRCETH, headers);
  put_unaligned_be32(packet->wqe->wr.send_flags >> SRQ_NUMBER_SHIFT, frame + headers);
  put_unaligned_be16(skb->len / 4, frame + 4);
  if (bth_offset(frame) > LRH) put_unaligned_be16(skb->len - LRH - GRH, frame + LRH + 4);
  skb_reset_network_header(skb);
}

static void receive(const u8* frame, size_t size) {
  const char* fault = fault_in(frame, size);
  struct rxe_pkt_info* packet;
  struct sk_buff* skb;
  size_t transport;

  if (fault) {
    pr_err_ratelimited("dropped a frame: %s\n", fault);
    return;
  }
  transport = size - bth_offset(frame) - VCRC;
  skb = alloc_skb(LRH + GRH + transport, GFP_ATOMIC);
  if (!skb || !ib_device_try_get(&adapter->ib_dev)) {
    kfree_skb(skb);
    return;
  }
  memcpy(skb_put_zero(skb, LRH + GRH), frame, bth_offset(frame));
  skb_set_network_header(skb, LRH);
  skb_pull(skb, LRH + GRH);
  skb->dev = adapter->ndev;
  /* rxe finds a multicast group through an IPv6 header, and a GRH has that layout. */
  if (is_multicast(get_unaligned_be16(frame + 2))) skb->protocol = htons(ETH_P_IPV6);
  packet = SKB_TO_PKT(skb);
  packet->rxe = adapter;
  packet->port_num = 1;
  packet->hdr = skb_put_data(skb, frame + bth_offset(frame), transport);
  packet->paylen = transport;
  /* "Loopback" spares the packet rxe's check of its IP address. */
  packet->mask = RXE_LOOPBACK_MASK | (skb->protocol ? RXE_GRH_MASK : 0);
  if ((packet->hdr[0] & SERVICE_BITS) == XRC_SERVICE) xrc_to_rc(skb, packet);
  if (bth_qpn(packet) == 0 && transport > BTH + 4) { /* QP 0 checks no keys. */
    bth_set_qpn(packet, swib_qp0_index);
    bth_set_pkey(packet, IB_DEFAULT_PKEY_FULL);
    memset(packet->hdr + BTH, 0, 4);
  }
  rxe_rcv(skb);
}

/* XRC's requests are for targets, its responses for initiators, and nothing else is for either. */
static bool suits_its_qp(const struct sk_buff* skb, const struct rxe_pkt_info* packet) {
  if (!(skb->mark & CAME_AS_XRC)) return !is_xrc(packet->qp);
  return packet->qp->ibqp.qp_type ==
         (packet->mask & RXE_REQ_MASK ? IB_QPT_XRC_TGT : IB_QPT_XRC_INI);
}

/* The ICRC is checked by now. This is rxe's last question, so we check a connection's packet here.
 */
int rxe_icrc_check(struct sk_buff* skb, struct rxe_pkt_info* packet) {
  if (!packet->qp || (packet->mask & RXE_DETH_MASK)) return 0;
  return !suits_its_qp(skb, packet) ||
         route_of(&packet->qp->pri_av)->dlid != get_unaligned_be16(lrh_of(skb) + 6);
}

static rx_handler_result_t from_cable(struct sk_buff** arrived) {
  struct sk_buff* skb = *arrived;

  if (!skb_linearize(skb)) receive(skb_mac_header(skb), skb->len + ETH_HLEN);
  consume_skb(skb);
  return RX_HANDLER_CONSUMED;
}

struct sk_buff* rxe_init_packet(struct rxe_dev* rxe, struct rxe_av* av, u32 transport,
                                struct rxe_pkt_info* packet) {
  struct sk_buff* skb = netdev_alloc_skb(rxe->ndev, LRH + GRH + XRCETH + transport + VCRC);

  if (skb) {
    skb_reserve(skb, LRH + GRH + XRCETH);
    packet->hdr = skb_put(skb, transport);
    packet->port_num = 1;
    packet->rxe = rxe;
  }
  return skb;
}

static void push_grh(struct sk_buff* skb, const struct rxe_global_route* route) {
  u16 transport = skb->len;
  u8* grh = skb_push(skb, GRH);

  put_unaligned_be32(6 << 28 | route->traffic_class << 20 | (route->flow_label & 0xfffff), grh);
  put_unaligned_be16(transport, grh + 4);
  grh[6] = 0x1b;
  grh[7] = route->hop_limit;
  memcpy(grh + 8, &adapter->port.subnet_prefix, 8);
  memcpy(grh + 16, &adapter->port.port_guid, 8);
  memcpy(grh + 24, &route->dgid, 16);
}

int rxe_prepare(struct rxe_av* av, struct rxe_pkt_info* packet, struct sk_buff* skb) {
  const struct local_route* route = route_of(av);
  u8* lrh;

  /* A Q_Key with its top bit set stands for the QP's own. */
  if ((packet->mask & RXE_DETH_MASK) && deth_qkey(packet) >> 31)
    deth_set_qkey(packet, packet->qp->attr.qkey);
  if (route->global) push_grh(skb, &av->grh);
  lrh = skb_push(skb, LRH);
  lrh[0] = qp_num(packet->qp) ? 0 : MANAGEMENT_VL << 4;
  lrh[1] = route->sl << 4 | (route->global ? NEXT_IS_GRH : NEXT_IS_BTH);
  put_unaligned_be16(route->dlid, lrh + 2);
  put_unaligned_be16(skb->len / 4, lrh + 4);
  put_unaligned_be16(route->dlid == PERMISSIVE_LID ? PERMISSIVE_LID : adapter->port.attr.lid,
                     lrh + 6);
  skb_reset_network_header(skb);
  return 0;
}

static void transmit(struct sk_buff* skb) {
  u16 dlid = get_unaligned_be16(skb->data + 2);
  bool to_self = dlid == adapter->port.attr.lid;
  size_t size = skb->len;

  put_unaligned_le32(icrc(skb->data, size - ICRC), skb->data + size - ICRC);
  put_unaligned_le16(vcrc(skb->data, size), skb_put(skb, VCRC));
  if (to_self || is_multicast(dlid)) receive(skb->data, skb->len);
  if (to_self)
    consume_skb(skb);
  else
    dev_queue_xmit(skb);
}

int rxe_xmit_packet(struct rxe_qp* qp, struct rxe_pkt_info* packet, struct sk_buff* skb) {
  enum rxe_qp_state side = packet->mask & RXE_REQ_MASK ? qp->req.state : qp->resp.state;
  bool no_ack_will_come = qp_type(qp) != IB_QPT_RC && (packet->mask & RXE_END_MASK);

  if (is_xrc(qp)) rc_to_xrc(skb, packet);
  if (side == QP_STATE_READY && (adapter->port.attr.state == IB_PORT_ACTIVE || !qp_num(qp)))
    transmit(skb);
  else
    kfree_skb(skb);
  if (side == QP_STATE_READY && no_ack_will_come) {
    packet->wqe->state = wqe_state_done;
    rxe_sched_task(&qp->comp.task);
  }
  return 0;
}

/* Runs when the module loads. */
int rxe_net_init(void) {
  struct net_device* cable = __dev_get_by_name(&init_net, "eth1");
  int error;

  for (int byte = 0; byte < 256; byte++) {
    vcrc_table[byte] = byte;
    for (int bit = 0; bit < 8; bit++)
      vcrc_table[byte] = (vcrc_table[byte] >> 1) ^ (vcrc_table[byte] & 1 ? 0xd008 : 0);
  }
  adapter = cable ? ib_alloc_device(rxe_dev, ib_dev) : NULL;
  if (!adapter) return -ENODEV;
  adapter->ndev = cable;
  error = rxe_add(adapter, cable->mtu, "swib%d");
  if (error) {
    ib_dealloc_device(&adapter->ib_dev);
    return error;
  }
  __module_get(THIS_MODULE); /* It stays until the guest stops. */
  rtnl_lock();
  WARN_ON(netdev_rx_handler_register(cable, from_cable, NULL));
  rtnl_unlock();
  return 0;
}

/* The rest of what rxe expects of the two files that this one replaces. */
void rxe_net_exit(void) {}
void rxe_set_port_state(struct rxe_dev* rxe) {}
int rxe_icrc_init(struct rxe_dev* rxe) { return 0; }
int rxe_net_add(const char* name, struct net_device* cable) { return -EOPNOTSUPP; }
const char* rxe_parent_name(struct rxe_dev* rxe, unsigned int port) { return "none"; }
