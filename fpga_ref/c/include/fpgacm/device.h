/* The device's side of fpgacm, for firmware and simulators. C99. Link libfpgacm_device.a.
 *
 * For a whole device, start at "The board". The sections before it are its parts, for a design
 * that has some of them in hardware. Feed each, then drain it, events first:
 *
 *   if (fpgacm_read_frame(&port, frame, size, &mad) == FPGACM_FRAME_MAD)
 *     fpgacm_device_handle(&device, &mad);
 *   fpgacm_device_tick(&device, elapsed);
 *   while (fpgacm_device_poll_event(&device, &event)) program_the_core(&event);
 *   while (fpgacm_device_poll_mad(&device, &mad))
 *     send(frame, fpgacm_write_frame(&port, &mad, frame, sizeof frame));
 *
 * Ownership. All storage is yours, and nothing is allocated. An object must stay where it was
 * initialised, and needs no clean-up. What a pointer argument points to is copied or used before
 * the call returns, unless its comment says "borrowed". No pointer may be null unless its size is
 * 0.
 *
 * Cost. No call blocks, recurses or calls back. The responder's calls take time linear in the
 * number of slots, and at most 1 KiB of stack. Each section of this header is in objects of its
 * own, and costs nothing unless you call it. The library needs memcpy, memmove, memset and memcmp,
 * and nothing else: no C++ runtime, heap, clock or OS.
 *
 * Threading. There are no globals and no locks. Use each object from one thread, or from one
 * interrupt level, at a time.
 *
 * Numbers are in the processor's byte order, and GIDs in the wire's. */
#ifndef FPGACM_DEVICE_H
#define FPGACM_DEVICE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif
#ifdef __GNUC__
#pragma GCC visibility push(default) /* A shared library that you build can offer them. */
#endif

#define FPGACM_DEFAULT_SERVICE UINT64_C(0x0200465047410001)
#define FPGACM_TCP_SERVICE(port) (UINT64_C(0x01060000) + (port)) /* tcp:PORT */
#define FPGACM_DEFAULT_IP_SERVICE FPGACM_TCP_SERVICE(7471)
#define FPGACM_NEVER UINT32_MAX /* From a ticks_until_due: no timer runs. */

/* Buffers that are large enough on any link, Ethernet with IPv6 and a VLAN tag included. */
#define FPGACM_MAX_MAD_FRAME 346
#define FPGACM_MAX_FRAME 4224

/* Storage whose content is ours. */
#define FPGACM_STORAGE(bytes)     \
  struct {                        \
    uint64_t opaque[(bytes) / 8]; \
  }

enum { FPGACM_RC = 0, FPGACM_UC = 1, FPGACM_XRC = 2 };
enum { FPGACM_MTU_256 = 1, FPGACM_MTU_512, FPGACM_MTU_1024, FPGACM_MTU_2048, FPGACM_MTU_4096 };

/* A path as this end sees it. On RoCE the LIDs are 0, and IPv4 is ::ffff:a.b.c.d. */
typedef struct {
  uint8_t local_gid[16];
  uint8_t remote_gid[16];
  uint32_t flow_label;
  uint16_t local_lid;
  uint16_t remote_lid;
  uint16_t pkey; /* Our own port's entry for the partition. */
  uint8_t sl;
  uint8_t traffic_class;
  uint8_t hop_limit; /* Above 0, packets carry a GRH or an IP header. */
  uint8_t mtu;
  uint8_t rate;
  uint8_t packet_lifetime;
} fpgacm_path;

/* A management datagram, for QP 1. */
typedef struct {
  fpgacm_path path;
  uint32_t remote_qp; /* These two are set on what we send, and ignored on what we take. */
  uint32_t qkey;
  uint8_t bytes[256];
} fpgacm_mad;

/* What to write into the RDMA core's registers. The names are those of struct ibv_qp_attr. */
typedef struct {
  fpgacm_path path;
  uint32_t qp_num;
  uint32_t dest_qp_num;
  uint32_t rq_psn; /* The first PSN that we receive: the one that we advertised. */
  uint32_t sq_psn; /* The first PSN that we send: the one that the peer advertised. */
  uint8_t type;
  bool active; /* We made the connection. With XRC, that makes us the initiator. */
  uint8_t max_dest_rd_atomic;
  uint8_t max_rd_atomic;
  uint8_t retry_cnt;
  uint8_t rnr_retry;
  uint8_t timeout;
  uint8_t min_rnr_timer;
} fpgacm_qp;

/* An OPENED is followed by at most one ESTABLISHED, and then by one CLOSED. */
enum {
  FPGACM_OPENED = 1,      /* Program the QP now: data can overtake the RTU. */
  FPGACM_ESTABLISHED = 2, /* The QP may send. */
  FPGACM_CLOSED = 3       /* Stop the QP. */
};

enum {
  FPGACM_PEER_DISCONNECTED = 1,
  FPGACM_PEER_REJECTED = 2, /* See `reason`. */
  FPGACM_PEER_RESTARTED = 3,
  FPGACM_PEER_SILENT = 4,
  FPGACM_NO_RTU = 5,
  FPGACM_NO_DREP = 6,
  FPGACM_REFUSED = 7,      /* By us. */
  FPGACM_DISCONNECTED = 8, /* By us. */
  FPGACM_UNKNOWN_PEER = 9, /* Dialling: the SA has no path to it. */
  FPGACM_NO_SA = 10        /* Dialling: the SA gave no usable answer. */
};

typedef struct {
  uint8_t kind;
  uint8_t cause;   /* Of a CLOSED. */
  uint16_t reason; /* Of a REJ. */
  uint32_t slot;
  uint64_t service_id;
  uint64_t peer_guid;
  /* The peer's, zero-padded and less any IP CM header. Valid until you next feed the object. */
  const uint8_t* private_data;
  size_t private_data_size;
  fpgacm_qp qp;
} fpgacm_event;

/* ---- The responder: accepts connections. ---- */

typedef FPGACM_STORAGE(128) fpgacm_slot;
typedef FPGACM_STORAGE(896) fpgacm_device;

typedef struct {
  uint64_t node_guid;
  uint64_t seed;            /* Of IDs and PSNs. It must differ at each boot. */
  const uint64_t* services; /* Borrowed for the device's life. */
  size_t service_count;
  uint32_t tick_ns;
  uint32_t first_qpn; /* Slot n has QP first_qpn + n. */
  uint8_t mtu;
  uint8_t qp_types;            /* 1 << FPGACM_RC, and so on. */
  uint8_t responder_resources; /* RDMA READs that the core serves at once. */
  uint8_t initiator_depth;     /* RDMA READs that it issues at once. */
  uint8_t ack_delay;           /* 4.096 us x 2^n. */
} fpgacm_device_config;

/* They wrap. */
typedef struct {
  uint32_t opened, established, closed, retransmitted, probes;
  uint32_t rejected_service, rejected_qp_type, rejected_qpn, rejected_mtu, rejected_stale,
      rejected_full;
  uint32_t dropped_malformed, dropped_unsupported, dropped_unknown, dropped_wrong_qpn,
      dropped_unexpected;
  uint32_t dropped_busy; /* Fed before it was drained. */
} fpgacm_counters;

/* Returns null, or what is wrong in words. The slots are borrowed for the device's life. */
const char* fpgacm_device_init(fpgacm_device* device, const fpgacm_device_config* config,
                               fpgacm_slot* slots, size_t slot_count);
void fpgacm_device_handle(fpgacm_device* device, const fpgacm_mad* mad);
void fpgacm_device_tick(fpgacm_device* device, uint32_t elapsed);
bool fpgacm_device_poll_event(fpgacm_device* device, fpgacm_event* event);
bool fpgacm_device_poll_mad(fpgacm_device* device, fpgacm_mad* mad);
uint32_t fpgacm_device_ticks_until_due(const fpgacm_device* device);

/* These two may answer an OPENED, before the next poll_mad; otherwise it is accepted with no data.
 * The data is borrowed until the slot has closed and the device is drained. They return false if it
 * is too late, or too long: a REP holds 196 bytes and a REJ 148. */
bool fpgacm_device_accept(fpgacm_device* device, uint32_t slot, const uint8_t* data, size_t size);
bool fpgacm_device_refuse(fpgacm_device* device, uint32_t slot, uint16_t reason,
                          const uint8_t* data, size_t size);

/* The slot's QP took a packet. That stands for a lost RTU, and shows that the peer lives. */
void fpgacm_device_data_arrived(fpgacm_device* device, uint32_t slot);
/* False if the slot is free or closing. */
bool fpgacm_device_disconnect(fpgacm_device* device, uint32_t slot);
void fpgacm_device_counters(const fpgacm_device* device, fpgacm_counters* counters);

/* ---- Frames: for a core that hands over packets rather than MADs. ---- */

enum {
  FPGACM_INFINIBAND = 0, /* From the LRH through the VCRC. */
  FPGACM_ROCE_V1 = 1,    /* From the GRH through the ICRC. */
  FPGACM_ROCE_V2 = 2     /* From the IP header through the ICRC. Ethernet and ARP are yours. */
};

typedef struct {
  uint8_t link;
  uint16_t lid;    /* On InfiniBand. */
  uint8_t gid[16]; /* On RoCE, the one address that we answer to. */
  uint16_t pkey;
  uint32_t dropped_malformed, dropped_bad_crc, dropped_not_ours; /* Start these at zero. */
} fpgacm_port;

enum { FPGACM_FRAME_DROPPED = 0, FPGACM_FRAME_MAD = 1, FPGACM_FRAME_DATA = 2 };

/* Checks the frame's address, P_Key and ICRC. Fills in `mad` only for FPGACM_FRAME_MAD. */
int fpgacm_read_frame(fpgacm_port* port, const uint8_t* frame, size_t size, fpgacm_mad* mad);
/* Returns the frame's size, or 0 if it does not fit. */
size_t fpgacm_write_frame(const fpgacm_port* port, const fpgacm_mad* mad, uint8_t* frame,
                          size_t capacity);

/* ---- The buffer record: an address, R_Key and length in private data. ---- */

#define FPGACM_BUFFER_RECORD_SIZE 28

typedef struct {
  uint64_t address;
  uint64_t length;
  uint32_t rkey;
} fpgacm_buffer;

/* False unless the data starts with a record of memory, in a version that we know. */
bool fpgacm_read_buffer_record(const uint8_t* data, size_t size, fpgacm_buffer* buffer);
void fpgacm_write_buffer_record(const fpgacm_buffer* buffer,
                                uint8_t record[FPGACM_BUFFER_RECORD_SIZE]);

/* Records of any kind, with the stream's fields. See docs/wire-formats.md. */
enum { FPGACM_RECORD_MEMORY = 0, FPGACM_RECORD_STREAM = 1 };
#define FPGACM_UNKNOWN_LENGTH UINT64_MAX
#define FPGACM_HAS_FLAGS 0x20 /* In a stream's slot_shift, where it is on the wire too. */

typedef struct {
  fpgacm_buffer buffer; /* Of a stream: its length, and in `rkey` any flags. */
  uint8_t kind;
  uint8_t stream_version; /* 2, or 0 for memory that is no ring. */
  bool free_running;
  uint8_t slot_shift; /* No chunk has more than 2^n bytes, and n is below 32. */
} fpgacm_record;

/* False unless the data starts with a record in a version that we know. */
bool fpgacm_read_record(const uint8_t* data, size_t size, fpgacm_record* record);
/* False if slot_shift is too large. */
bool fpgacm_write_record(const fpgacm_record* record, uint8_t bytes[FPGACM_BUFFER_RECORD_SIZE]);

/* ---- The stream's sender: says where each chunk goes, and when it may. ---- */

#define FPGACM_CHUNK_HEADER_SIZE 64

typedef FPGACM_STORAGE(64) fpgacm_sender;

/* What a chunk's WRITE needs. */
typedef struct {
  uint64_t remote_address;
  uint32_t rkey;
  uint32_t immediate;
} fpgacm_chunk_target;

/* What the board says of its stream. Each member but the length is safe at 0. */
typedef struct {
  uint64_t length;        /* With any bytes that will be dropped; or FPGACM_UNKNOWN_LENGTH. */
  uint32_t longest_chunk; /* With its header; 0 for any. A power of two wastes none of the ring. */
  bool no_crc;            /* The end will have none, so the host need not read the data. */
  bool answers_probes;    /* You answer each SEND that has no immediate data with a report. */
  bool has_frames;        /* Each chunk is fragments, which a framer makes. */
} fpgacm_stream_traits;

/* From an OPENED. Fills in the record to accept with, which tells you if the stream runs free.
 * Send all of that record, since it tells the host where the chunks will go.
 * Returns null, or in words why the peer cannot be streamed to. */
const char* fpgacm_sender_open(fpgacm_sender* sender, const fpgacm_event* opened,
                               const fpgacm_stream_traits* traits, fpgacm_record* announcement);
/* The same, with no trait but the length. */
const char* fpgacm_sender_init(fpgacm_sender* sender, const fpgacm_event* opened, uint64_t length,
                               fpgacm_record* announcement);
/* The most bytes that the next chunk may have, its header included; 0 until a credit comes. */
uint64_t fpgacm_sender_room(const fpgacm_sender* sender);
/* For a chunk that has room. If the stream runs free, the chunk starts with a header's worth of
 * bytes, which this fills in. */
fpgacm_chunk_target fpgacm_sender_next(fpgacm_sender* sender, uint8_t* chunk, size_t size);
/* The source has dropped this many bytes. Free-running, the next chunk shows the gap. With credits
 * only a report does, so send one ahead of the next chunk or the end. */
void fpgacm_sender_skip(fpgacm_sender* sender, uint64_t bytes);
/* Call it too, as soon as the source drops bytes or frames. The host may stop while a skip or a
 * fragment still waits behind data that has no credit, and then only this count tells it. */
void fpgacm_sender_count_drop(fpgacm_sender* sender, uint64_t count);
/* Fills in a report of where the stream stands, to SEND with no immediate data. It needs no room.
 * False if the host takes no reports. With credits it then cannot learn of a drop: disconnect
 * without sending the end, so that it does not take the stream for whole. */
bool fpgacm_sender_report(const fpgacm_sender* sender, bool has_ended,
                          uint8_t report[FPGACM_CHUNK_HEADER_SIZE]);
/* The immediate data of each SEND that has any. False if it frees what was never written. */
bool fpgacm_sender_credit(fpgacm_sender* sender, uint32_t immediate);

/* ---- The framer: makes a stream's frames into fragments, of which a chunk holds any number. ----
 */

#define FPGACM_FRAGMENT_HEADER_SIZE 32

typedef FPGACM_STORAGE(16) fpgacm_framer;

/* For each connection. */
void fpgacm_framer_init(fpgacm_framer* framer);
/* The most data that a fragment may have in this much of a chunk. With 0, send the chunk. */
size_t fpgacm_fragment_capacity(size_t room);
/* For the next `length` bytes of a frame, which you put FPGACM_FRAGMENT_HEADER_SIZE bytes into
 * `fragment`. It fills in the header and the padding, and returns the room that all of it takes. */
size_t fpgacm_framer_next(fpgacm_framer* framer, uint8_t* fragment, uint16_t channel, uint64_t tag,
                          size_t length, bool is_last);
/* The source has dropped this many frames, of which an unfinished one is the first. The next
 * fragment tells the host: if no frame follows soon, make one with no data. */
void fpgacm_framer_drop(fpgacm_framer* framer, uint32_t count);

/* ---- SIDR: tells all comers the QPN of a datagram service. It keeps no state. ---- */

typedef struct {
  uint64_t service_id;
  uint32_t qpn;
  uint32_t qkey; /* Linux clients expect 0x01234567. */
} fpgacm_offer;

/* If `mad` is a SIDR_REQ, replaces it with the answer to send, and returns true. */
bool fpgacm_answer_sidr(const fpgacm_offer* offers, size_t count, fpgacm_mad* mad);

/* ---- Identity and the registers' records, for a design whose RDMA core is hardware. ---- */

/* The registers' services: add both to the responder's. */
#define FPGACM_CONTROL_SERVICE UINT64_C(0x0200465047410002)
#define FPGACM_CONTROL_IP_SERVICE FPGACM_TCP_SERVICE(7472)
#define FPGACM_WINDOW_RECORD_SIZE 32

enum {
  FPGACM_CAN_REGISTERS = 1,
  FPGACM_CAN_KEY = 2, /* The registers demand one. */
  FPGACM_CAN_STREAM = 4,
  FPGACM_CAN_FRAMES = 8,
  FPGACM_CAN_RC = 16,
  FPGACM_CAN_UC = 32
};

/* What `fpgacm info` shows: see docs/wire-formats.md. Each member is safe at 0. Counters wrap. */
typedef struct {
  char name[32]; /* UTF-8, padded with zeros. */
  uint32_t design_version;
  uint32_t capabilities; /* FPGACM_CAN_ values. */
  uint64_t sent_bytes;
  uint32_t stalls, dropped_frames;
  /* On a board with an fpgacm_control, leave the rest at 0: it adds what it has counted. */
  uint64_t guid;
  uint64_t window_size;
  uint64_t fault_address;
  uint8_t stream_gid[16];
  uint16_t stream_lid;
  uint8_t streams, controls;
  uint8_t last_close; /* The cause in a stream's latest CLOSED. */
  uint32_t uptime;    /* In seconds. */
  uint32_t connections, refusals, naks, timeouts, bad_packets, register_errors, wrong_keys;
} fpgacm_identity;

/* What a host may reach, from address 0. */
typedef struct {
  uint64_t size;
  uint8_t read_shift; /* A READ has at most 2^n bytes, and n is at most 16. */
  uint8_t word_shift; /* Addresses and lengths are multiples of 2^n bytes, and n is at most 3. */
} fpgacm_window;

/* Try these two on each MAD, ahead of SIDR and the responder. If it asks who the board is, or asks
 * for the registers without the key, they replace it with the answer to send, and return true. */
bool fpgacm_answer_identity(const fpgacm_identity* identity, fpgacm_mad* mad);
bool fpgacm_refuse_wrong_key(uint64_t key, fpgacm_mad* mad);
/* To accept a connection to the registers with. Give each connection another R_Key. */
void fpgacm_write_window_record(const fpgacm_window* window, uint32_t rkey,
                                uint8_t record[FPGACM_WINDOW_RECORD_SIZE]);

/* ---- The UDP exchange: one connection, set up with no CM. The UDP stack is yours. ---- */

#define FPGACM_EXCHANGE_PORT 18516
#define FPGACM_EXCHANGE_SIZE 128

typedef FPGACM_STORAGE(1536) fpgacm_exchange;

typedef struct {
  uint8_t ip[16]; /* IPv4 is ::ffff:a.b.c.d. */
  uint16_t port;
} fpgacm_udp_peer;

/* These work as the responder's do, with slot 0. Private data is copied, and holds 64 bytes.
 * A datagram that is fed before the outputs are drained is dropped, and its sender repeats it. */
const char* fpgacm_exchange_init(fpgacm_exchange* exchange, const fpgacm_device_config* config,
                                 const fpgacm_port* port);
void fpgacm_exchange_handle(fpgacm_exchange* exchange, const fpgacm_udp_peer* from,
                            const uint8_t* datagram, size_t size);
void fpgacm_exchange_tick(fpgacm_exchange* exchange, uint32_t elapsed);
bool fpgacm_exchange_poll_event(fpgacm_exchange* exchange, fpgacm_event* event);
bool fpgacm_exchange_accept(fpgacm_exchange* exchange, const uint8_t* data, size_t size);
bool fpgacm_exchange_poll_datagram(fpgacm_exchange* exchange, fpgacm_udp_peer* to,
                                   uint8_t datagram[FPGACM_EXCHANGE_SIZE]);
void fpgacm_exchange_data_arrived(fpgacm_exchange* exchange);
void fpgacm_exchange_disconnect(fpgacm_exchange* exchange);

/* ---- The dialler: the active role, one connection at a time, for a board that calls out. ---- */

typedef FPGACM_STORAGE(7168) fpgacm_dialler;

typedef struct {
  uint64_t node_guid;
  uint64_t seed; /* It must differ at each boot. */
  uint32_t tick_ns;
} fpgacm_dialler_config;

typedef struct {
  /* With an sm_lid, the SA is asked for the way to peer_guid, and `path` needs only its local_gid,
   * local_lid, pkey and mtu. With none, `path` is used as it is. */
  fpgacm_path path;
  uint16_t sm_lid;
  uint64_t peer_guid;
  uint64_t service_id; /* In an IP range, it gets an IP CM header, which leaves 56 bytes of 92. */
  const uint8_t* private_data;
  size_t private_data_size;
  uint32_t qpn;
  uint8_t type;
  uint8_t responder_resources;
  uint8_t initiator_depth;
  uint32_t timeout; /* In ticks, for the path and the handshake together. */
} fpgacm_call;

/* These two return null, or what is wrong in words. A call that fails gives a CLOSED alone. */
const char* fpgacm_dialler_init(fpgacm_dialler* dialler, const fpgacm_dialler_config* config);
const char* fpgacm_dialler_connect(fpgacm_dialler* dialler, const fpgacm_call* call);
/* Cancels or disconnects. */
void fpgacm_dialler_disconnect(fpgacm_dialler* dialler);
/* True if the MAD was the dialler's. On a board that also responds, give it the others. */
bool fpgacm_dialler_handle(fpgacm_dialler* dialler, const fpgacm_mad* mad);
void fpgacm_dialler_tick(fpgacm_dialler* dialler, uint32_t elapsed);
bool fpgacm_dialler_poll_event(fpgacm_dialler* dialler, fpgacm_event* event);
bool fpgacm_dialler_poll_mad(fpgacm_dialler* dialler, fpgacm_mad* mad);

/* ---- The data engine: an RC or UC queue pair in software, for bring-up. ---- */

/* Of works, and of receives, that are posted and not yet polled. */
#define FPGACM_ENGINE_DEPTH 16
#define FPGACM_ENGINE_REGIONS 4

typedef FPGACM_STORAGE(3584) fpgacm_engine;

enum { FPGACM_SEND = 0, FPGACM_WRITE = 1, FPGACM_READ = 2 };
enum { FPGACM_REMOTE_WRITE = 1, FPGACM_REMOTE_READ = 2 };

typedef struct {
  uint8_t op;
  bool has_immediate;
  uint32_t immediate;
  uint64_t id;
  uint8_t* local; /* Borrowed until the completion. */
  size_t size;
  uint64_t remote_address;
  uint32_t rkey;
} fpgacm_work;

enum { FPGACM_WORK_DONE = 0, FPGACM_RECEIVED = 1, FPGACM_WRITTEN = 2 };
enum {
  FPGACM_SUCCESS = 0, /* After any other, the queue pair has stopped. */
  FPGACM_FLUSHED = 1,
  FPGACM_TOO_LONG = 2,
  FPGACM_NO_ACK = 3,
  FPGACM_NO_RECEIVE = 4,
  FPGACM_REMOTE_ACCESS = 5,
  FPGACM_REMOTE_INVALID = 6,
  FPGACM_FAILED = 7
};

typedef struct {
  uint8_t kind;
  uint8_t status;
  bool has_immediate;
  uint32_t immediate;
  uint32_t length;
  uint64_t id;
} fpgacm_completion;

/* Starts afresh, with nothing posted or exposed. False for XRC, or an invalid MTU or tick. */
bool fpgacm_engine_start(fpgacm_engine* engine, const fpgacm_qp* qp, uint32_t tick_ns);
/* What is posted completes as flushed, and no memory is borrowed any more. */
void fpgacm_engine_stop(fpgacm_engine* engine);
/* Lets the peer reach `as->length` bytes at `memory`, which is borrowed until the stop. */
bool fpgacm_engine_expose(fpgacm_engine* engine, uint8_t* memory, const fpgacm_buffer* as,
                          uint8_t access);
bool fpgacm_engine_post(fpgacm_engine* engine, const fpgacm_work* work);
/* The buffer is borrowed until the completion. */
bool fpgacm_engine_post_receive(fpgacm_engine* engine, uint64_t id, uint8_t* buffer, size_t size);
/* For a frame that was read as FPGACM_FRAME_DATA. True if it came from this queue pair's peer. */
bool fpgacm_engine_handle(fpgacm_engine* engine, const fpgacm_port* port, const uint8_t* frame,
                          size_t size);
void fpgacm_engine_tick(fpgacm_engine* engine, uint32_t elapsed);
/* Returns the size of the next frame, or 0. With a capacity below the MTU plus 96, always 0. */
size_t fpgacm_engine_poll_frame(fpgacm_engine* engine, const fpgacm_port* port, uint8_t* frame,
                                size_t capacity);
bool fpgacm_engine_poll_completion(fpgacm_engine* engine, fpgacm_completion* completion);

/* ---- The board: the whole device. Frames in, frames out, a tick. ----
 *
 *   fpgacm_board_handle(&board, frame, size);   or   fpgacm_board_tick(&board, elapsed);
 *   while (fpgacm_board_poll_event(&board, &event)) on_event(&event);
 *   while ((size = fpgacm_board_poll_frame(&board, out, sizeof out)) > 0) send(out, size);
 *
 * It is the responder, SIDR, a data engine for each slot, and one of the links below. */

#define FPGACM_BOARD_SLOTS 16
#define FPGACM_BOARD_OFFERS 4
#define FPGACM_FRAME_OVERHEAD 128 /* On any link, a frame is at most the MTU plus this. */

typedef FPGACM_STORAGE(1792) fpgacm_board;
/* From a link's init function, which returns null if its configuration is not valid. */
typedef struct fpgacm_link fpgacm_link;

/* Frames that went no further than the link, by cause. They wrap. */
typedef struct {
  uint32_t malformed, bad_crc, not_ours, wrong_pkey, wrong_mkey, not_active;
  uint32_t busy;       /* Fed before it was drained. */
  uint32_t unsendable; /* Ours: too long for the buffer, or to a MAC that is not known yet. */
} fpgacm_link_drops;

/* Returns null, or what is wrong in words. The link, the slots and the engines, one for each slot,
 * are borrowed for the board's life. From a slot's OPENED on, expose memory, post and poll
 * completions on its engine; the board starts, feeds, ticks and stops it, and closes the connection
 * if it fails. `engines` is null if an RDMA core of yours moves the data. */
const char* fpgacm_board_init(fpgacm_board* board, fpgacm_link* link,
                              const fpgacm_device_config* config, fpgacm_slot* slots,
                              fpgacm_engine* engines, size_t slot_count);
/* What lookups are told from now on. False if there are too many. */
bool fpgacm_board_offer(fpgacm_board* board, const fpgacm_offer* offers, size_t count);
/* The frame is borrowed until the board is drained. True if it is a sound RDMA packet for our
 * address that no engine took, and so one for a queue pair of your own. */
bool fpgacm_board_handle(fpgacm_board* board, const uint8_t* frame, size_t size);
void fpgacm_board_tick(fpgacm_board* board, uint32_t elapsed);
bool fpgacm_board_poll_event(fpgacm_board* board, fpgacm_event* event);
/* Returns the size of the next frame, or 0. */
size_t fpgacm_board_poll_frame(fpgacm_board* board, uint8_t* frame, size_t capacity);
uint32_t fpgacm_board_ticks_until_due(const fpgacm_board* board);
/* False if the slot is free or closing. */
bool fpgacm_board_disconnect(fpgacm_board* board, uint32_t slot);
/* For fpgacm_device_accept, _refuse, _data_arrived and _counters only. */
fpgacm_device* fpgacm_board_responder(fpgacm_board* board);
void fpgacm_board_drops(const fpgacm_board* board, fpgacm_link_drops* drops);

/* ---- Control: a board tells who it is, and may offer registers. ----
 *
 * The board feeds and ticks it, and sends its frames. Its connections raise no events, and take
 * none of the board's slots or engines. If the window is a bus, drain that too, ahead of frames:
 *
 *   if (fpgacm_control_poll_access(&control, &access)) {
 *     ...
 *     fpgacm_control_finish(&control);
 *   } */

typedef FPGACM_STORAGE(2048) fpgacm_control;
typedef FPGACM_STORAGE(288) fpgacm_control_slot;

/* What it points to is borrowed for the board's life. */
typedef struct {
  /* Change it as you go. With FPGACM_CAN_STREAM, each of the board's connections is a stream. */
  const fpgacm_identity* identity;
  fpgacm_window window; /* With a size of 0 there are no registers, and the rest is ignored. */
  uint8_t* memory;      /* The window, if it is plain memory; null for a bus. */
  bool needs_key;
  uint64_t key;
  fpgacm_control_slot* slots; /* One for each host at once. Their QPNs follow the board's. */
  size_t slot_count;
  uint8_t* last_reads; /* 2^read_shift bytes for each slot. */
  size_t last_reads_size;
} fpgacm_control_config;

/* Whole words within the window, to be done once, from the lowest address up. Words are
 * little-endian, and the pointers need not be aligned. One of the two is null. */
typedef struct {
  uint64_t address;
  size_t size;
  const uint8_t* write; /* It points into the frame that you handed the board. */
  uint8_t* read;        /* Fill it in. */
} fpgacm_access;

/* Call it right after fpgacm_board_init. Returns null, or what is wrong in words. */
const char* fpgacm_control_init(fpgacm_control* control, fpgacm_board* board,
                                const fpgacm_control_config* config);
bool fpgacm_control_poll_access(fpgacm_control* control, fpgacm_access* access);
/* Answer each access with one of these two. For a slow bus, you may run the board meanwhile: it
 * drops further accesses, which their hosts send again. */
void fpgacm_control_finish(fpgacm_control* control);
/* A bus error at this address. The host is told, and its connection ends. */
void fpgacm_control_fail(fpgacm_control* control, uint64_t address);

/* ---- An InfiniBand link that a subnet manager brings up. Frames run from LRH to VCRC. ---- */

typedef FPGACM_STORAGE(832) fpgacm_infiniband;

enum {
  FPGACM_SPEED_SDR = 1,
  FPGACM_SPEED_DDR = 2,
  FPGACM_SPEED_QDR = 4,
  FPGACM_SPEED_FDR = 16,
  FPGACM_SPEED_EDR = 32,
  FPGACM_SPEED_HDR = 64,
  FPGACM_SPEED_NDR = 128
};

typedef struct {
  uint64_t node_guid;
  uint64_t port_guid;      /* May equal the node's. */
  const char* description; /* Borrowed. What ibnetdiscover shows, cut to 64 bytes; may be null. */
  uint32_t tick_ns;        /* As the board's. */
  uint32_t vendor_id;      /* An OUI, of 24 bits. */
  uint32_t revision;
  uint16_t device_id;
  uint8_t mtu;
  uint8_t width; /* 1, 2, 4 or 8, for 1X, 4X, 8X or 12X. 0 is 4X. */
  uint8_t speed; /* An FPGACM_SPEED_ value. 0 is QDR. */
  uint8_t lanes; /* 1 to 5, for 1, 2, 4, 8 or 15 data lanes. 0 is one. */
} fpgacm_infiniband_config;

fpgacm_link* fpgacm_infiniband_init(fpgacm_infiniband* storage,
                                    const fpgacm_infiniband_config* config);
/* 0 unless the port is Active. */
uint16_t fpgacm_infiniband_lid(const fpgacm_infiniband* port);
/* Call it when your physical link goes down. The port then waits for the subnet manager again. */
void fpgacm_infiniband_link_lost(fpgacm_infiniband* port);

enum { FPGACM_PORT_INIT = 2, FPGACM_PORT_ARMED = 3, FPGACM_PORT_ACTIVE = 4 };

/* What the subnet manager has set, for your link core. It may change with any frame. */
typedef struct {
  uint8_t state;  /* An FPGACM_PORT_ value. Data may come from Armed on, and leave once Active. */
  uint8_t lanes;  /* How many data lanes are in use: 1, 2, 4, 8 or 15. */
  uint8_t mtu;    /* The largest that may be sent, as an FPGACM_MTU_ value. */
  uint8_t widths; /* These two are masks of what the link may train to, in the config's codes. */
  uint8_t speeds;
} fpgacm_infiniband_settings;

void fpgacm_infiniband_get_settings(const fpgacm_infiniband* port,
                                    fpgacm_infiniband_settings* settings);
/* Ask after draining the board. True, once, if the manager has taken the link down: let the frames
 * that you have polled leave, then have your link core train again. The port is in Init already. */
bool fpgacm_infiniband_poll_retrain(fpgacm_infiniband* port);

/* ---- A link with a fixed address, where your own logic answers the subnet manager or ARP. ---- */

typedef FPGACM_STORAGE(128) fpgacm_fixed_link;

fpgacm_link* fpgacm_fixed_link_init(fpgacm_fixed_link* storage, const fpgacm_port* address);

/* ---- An Ethernet link: RoCEv2 with no IP stack. ----
 *
 * It answers ARP, neighbour discovery and ping. Frames start at the destination MAC, and have no
 * FCS. Your MAC must pass broadcasts, and for IPv6 multicasts too. */

#define FPGACM_IPV4(a, b, c, d) \
  { 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0xff, 0xff, a, b, c, d }

typedef FPGACM_STORAGE(896) fpgacm_ethernet;

typedef struct {
  uint8_t mac[6];
  uint8_t ip[16];   /* IPv6, or FPGACM_IPV4. The link also has the MAC's link-local address. */
  uint16_t vlan;    /* 1 to 4094, or 0 for none. */
  uint8_t priority; /* 1 to 7, in the tag. With 0, each peer is answered with its own. */
  uint8_t mtu;      /* FPGACM_MTU_1024, unless the network carries jumbo frames. */
  uint32_t tick_ns; /* The same as the board's. */
} fpgacm_ethernet_config;

fpgacm_link* fpgacm_ethernet_init(fpgacm_ethernet* storage, const fpgacm_ethernet_config* config);

#ifdef __GNUC__
#pragma GCC visibility pop
#endif
#ifdef __cplusplus
}
#endif

#endif
