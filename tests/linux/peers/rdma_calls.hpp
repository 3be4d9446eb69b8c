// What the peers that use only librdmacm share.
#pragma once

#include <rdma/rdma_cma.h>

#include <cstdio>
#include <cstdlib>

/// Exits unless the call returned 0.
inline void check(int result, const char* call) {
  if (result == 0) return;
  std::perror(call);
  std::exit(1);
}

/// Prints the next event, which should be the peer's DREQ, and answers it.
inline void await_disconnect(rdma_cm_id* id) {
  rdma_cm_event* event = nullptr;
  check(rdma_get_cm_event(id->channel, &event), "rdma_get_cm_event");
  std::puts(rdma_event_str(event->event));
  rdma_ack_cm_event(event);
  rdma_disconnect(id);
}
