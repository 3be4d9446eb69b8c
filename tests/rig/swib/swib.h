/* swib: a software InfiniBand adapter with one port, for test guests. */
#ifndef SWIB_H
#define SWIB_H

#include <asm/unaligned.h>

#include "as_rc.h"

enum { LRH = 8, GRH = 40, BTH = 12, XRCETH = 4, ICRC = 4, VCRC = 2 }; /* Sizes in bytes. */
enum { NEXT_IS_BTH = 2, NEXT_IS_GRH = 3, MANAGEMENT_VL = 15, PERMISSIVE_LID = 0xffff };

/* What an address has on InfiniBand alone. It lives in the place of RoCE's MAC. */
struct local_route {
  u16 dlid;
  u8 sl;
  bool global;
} __packed;

static inline struct local_route* route_of(struct rxe_av* av) {
  return (struct local_route*)av->dmac;
}

/* A received packet keeps its LRH at the head of its buffer, and then room for a GRH. */
static inline const u8* lrh_of(const struct sk_buff* skb) { return skb->head; }

/* One that came as XRC is RC by now. Its mark says so, and holds the number from its XRCETH. */
enum { CAME_AS_XRC = 1 << 24 };
static inline u32 srq_number_of(const struct sk_buff* skb) { return skb->mark & (CAME_AS_XRC - 1); }

extern u32 swib_qp0_index;

int swib_register(struct ib_device* device, const char* name, struct device* dma);
void swib_add_xrc(struct ib_device* device);
int swib_complete_receive(struct rxe_cq* cq, struct rxe_cqe* cqe, int solicited);
int swib_process_mad(struct ib_device* device, int flags, u32 port, const struct ib_wc* wc,
                     const struct ib_grh* grh, const struct ib_mad* in, struct ib_mad* out,
                     size_t* size, u16* pkey_index);

#endif
