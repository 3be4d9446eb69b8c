/* The host's side of fpgacm, for C99 and for languages that call C. Link libfpgacm_c.so.
 *
 *   fpgacm_host_open(NULL, &host, &error);
 *   fpgacm_host_receive(host, "192.0.2.7", NULL, NULL, &stream, &error);
 *   while (fpgacm_stream_next(stream, FPGACM_FOREVER, &chunk, &error) == FPGACM_OK) {
 *     use(chunk->data, chunk->size);
 *     fpgacm_chunk_give_back(chunk, &error);
 *   }
 *
 * Ownership. Close each handle once, and give each chunk back once, in any order. A call that does
 * not return FPGACM_OK makes neither, and sets your pointer to null. What an argument points to is
 * copied or used before the call returns, unless its comment says "borrowed".
 *
 * Arguments. Options may be null, for the defaults, and so may `error`. Any other null is an error,
 * unless its size is 0; closing null does nothing. Clear a struct that has a `struct_size`, and set
 * that to its sizeof: then later releases can add members. In options, 0 or null is the default. A
 * flag is 0 or 1. Peers, addresses and services are text, as on the command line.
 *
 * Cost. Only an inlet may copy a chunk; lending one takes a lock and a small allocation. A call
 * waits only if it has a `timeout_ms`, as an argument or in its options. None calls back or throws.
 *
 * Threading. Each host has a thread that answers peers and fills the rings. Any thread may make any
 * call, and one that waits lets the others run; only do not close a handle that another is using. A
 * signal does not end a wait: call fpgacm_host_wake, and never pthread_cancel. A forked child
 * cannot use the handles that it inherits, but may close them. An embedded host has no thread, and
 * is for one of yours at a time. */
#ifndef FPGACM_HOST_H
#define FPGACM_HOST_H

#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

#define FPGACM_FOREVER (-1) /* As a `timeout_ms` argument, where 0 does not wait. */
#define FPGACM_WELL_KNOWN_SERVICE "0x0200465047410001"

typedef struct fpgacm_host fpgacm_host;
typedef struct fpgacm_connection fpgacm_connection;
typedef struct fpgacm_stream fpgacm_stream;
typedef struct fpgacm_inlet fpgacm_inlet;
typedef struct fpgacm_writer fpgacm_writer;
typedef struct fpgacm_frame_file fpgacm_frame_file;
typedef struct fpgacm_registers fpgacm_registers;
struct ibv_qp;

#ifdef __GNUC__
#pragma GCC visibility push(default)
#endif

/* ---- Errors ---- */

/* What a call returns. Failures are negative, and later releases may add to them. */
typedef int32_t fpgacm_code;
enum {
  FPGACM_OK = 0,
  FPGACM_AGAIN = 1,       /* Nothing came within `timeout_ms`, and nothing is wrong. */
  FPGACM_END = 2,         /* The stream has ended, and you have had all of it. */
  FPGACM_OVERWRITTEN = 3, /* See fpgacm_chunk_give_back. */
  FPGACM_ERROR_INVALID_ARGUMENT = -1,
  FPGACM_ERROR_UNSUPPORTED = -2,
  FPGACM_ERROR_NO_ADAPTER = -3,
  FPGACM_ERROR_PORT_DOWN = -4,
  FPGACM_ERROR_PERMISSION_DENIED = -5,
  FPGACM_ERROR_CM_CLASS_TAKEN = -6, /* Another receives this port's CM messages. */
  FPGACM_ERROR_NO_SUBNET_MANAGER = -7,
  FPGACM_ERROR_UNKNOWN_PEER = -8,
  FPGACM_ERROR_NO_PATH = -9,
  FPGACM_ERROR_TIMED_OUT = -10,
  FPGACM_ERROR_REJECTED = -11,
  FPGACM_ERROR_CANCELLED = -12,
  FPGACM_ERROR_DISCONNECTED = -13,
  FPGACM_ERROR_EXHAUSTED = -14, /* Memory, or a table of ours. */
  FPGACM_ERROR_PROTOCOL = -15,
  FPGACM_ERROR_SYSTEM = -16,
  FPGACM_ERROR_INCOMPLETE = -17, /* A stream has ended, and some data is or may be missing. */
  FPGACM_ERROR_BAD_ADDRESS = -18 /* It is outside a board's window, or its bus gave an error. */
};

/* Yours, and never larger than this. A call fills it in unless it returns FPGACM_OK. */
typedef struct {
  fpgacm_code code;
  uint32_t reject_reason;   /* Of the REJ, if one came; otherwise 0. */
  uint8_t reject_data[148]; /* Its private data. */
  char cause[1024];         /* What went wrong. Both end in NUL, and are cut to fit. */
  char next_step[1024];     /* What to do about it; may be empty. */
} fpgacm_error;

/* ---- The host ---- */

enum {
  FPGACM_TRANSPORT_AUTO = 0,
  FPGACM_TRANSPORT_UMAD = 1,
  FPGACM_TRANSPORT_KERNEL = 2,
  FPGACM_TRANSPORT_UDP = 3,
  FPGACM_TRANSPORT_EMBEDDED = 4, /* A subnet of its own in this process, with virtual time. */
  FPGACM_TRANSPORT_LINK = 5
};

typedef struct {
  uint32_t struct_size;
  uint32_t transport;
  uint32_t port;            /* From 1; by default the first that is active. */
  uint32_t max_connections; /* By default 1,024. */
  const char* ca;           /* The adapter. */
  const char* bind;         /* The local GID or IP address. */
  const char* record;       /* A capture file to write, for Wireshark. */
  const char* cable;        /* "unix:PATH" or "tap:NAME". These three are for the link transport. */
  uint64_t guid;
  uint64_t vlan;
  uint32_t data_workers; /* The threads that take in streams; by default 1, or one a CPU. */
  uint32_t worker_cpu_count;
  const uint32_t* worker_cpus; /* The workers are pinned to these in turn. */
  uint64_t overwrite_record;   /* 1 lets `record` replace a file that holds data. */
  const char* towards;         /* A peer: the port and the transport are those that lead to it. */
  uint64_t spin; /* On udp the workers never sleep: each takes a CPU, and acknowledges sooner. */
} fpgacm_host_options;

fpgacm_code fpgacm_host_open(const fpgacm_host_options* options, fpgacm_host** host,
                             fpgacm_error* error);
/* The port stays open until all that the host made is closed too. */
void fpgacm_host_close(fpgacm_host* host);
/* Ends each call that is waiting, or if there is none the next that has to, with
 * FPGACM_ERROR_CANCELLED. Safe in a signal handler. */
fpgacm_code fpgacm_host_wake(fpgacm_host* host);
/* For an embedded host: a simulated board that streams the bytes, or with none, 64-bit
 * little-endian counters without end. It lasts as long as `host`. Adding it again reboots it. */
fpgacm_code fpgacm_host_add_board(fpgacm_host* host, const char* guid, const void* data,
                                  uint64_t size, fpgacm_error* error);

typedef struct {
  uint32_t struct_size;
  uint32_t frames;    /* It streams frames without end, in place of the counters. */
  uint64_t registers; /* The size of a window of plain memory. */
  uint64_t key;       /* That the registers demand. */
  uint64_t version;   /* The designer's, of 32 bits. */
  const char* name;   /* At most 32 bytes. */
} fpgacm_device_options;

/* As fpgacm_host_add_board with no bytes, for a board that has more. */
fpgacm_code fpgacm_host_add_device(fpgacm_host* host, const char* guid,
                                   const fpgacm_device_options* options, fpgacm_error* error);

/* ---- Connections: the handshake, for a queue pair of your own. A stream makes its own. ---- */

enum { FPGACM_QP_RC = 0, FPGACM_QP_UC = 1, FPGACM_QP_XRC = 2 };

typedef struct {
  uint32_t struct_size;
  uint32_t timeout_ms;     /* For path and handshake together; by default 5,000. */
  uint32_t liveness_ms;    /* On RC: close within this time of the peer's death, even if idle. */
  uint32_t handshake_only; /* Use no queue pair: you program one from fpgacm_connection_info. */
  uint32_t qpn;            /* With `handshake_only`; by default one that is made up. */
  uint32_t psn;            /* The first to receive; by default a random one. */
  uint32_t qp_type;
  uint32_t mtu;  /* In bytes: an upper limit. */
  uint32_t dlid; /* Makes a static path, with no SA. */
  uint32_t sl;   /* Of a static path. */
  uint32_t pkey;
  uint32_t private_data_size; /* At most 92; 56 to a tcp: or ib: service. A stream takes 28. */
  const void* private_data;
  struct ibv_qp* verbs_qp; /* Borrowed until the connection is closed. In RESET or INIT. */
  const char* service;     /* A number, "tcp:PORT" or "ib:PORT"; by default a well-known one. */
  const char* ipoib_port;  /* The GUID of the port that has the peer's IPoIB address. */
  uint32_t traffic_class;  /* The ToS byte of both sides' packets: 4 x DSCP, plus the ECN bits. */
  uint32_t ack_timeout_us; /* By default it follows from the path, and from `liveness_ms`. */
} fpgacm_connect_options;

/* The members are as above. */
typedef struct {
  uint32_t struct_size;
  uint32_t timeout_ms;
  uint32_t liveness_ms;
  uint32_t handshake_only;
  uint32_t qpn;
  uint32_t psn;
  uint64_t private_data_size; /* At most 196. */
  const void* private_data;
  struct ibv_qp* verbs_qp;
  uint64_t ack_timeout_us;
} fpgacm_accept_options;

/* As this end sees it, by the names of struct ibv_qp_attr. A request has only the service, the
 * peer's GUID, QPN and private data, the type and the path. */
typedef struct {
  uint32_t struct_size;
  uint32_t qp_type;
  uint64_t id; /* Of a request: what to accept or reject. */
  uint64_t service;
  uint64_t remote_ca_guid;
  uint8_t local_gid[16]; /* IPv4 is ::ffff:a.b.c.d. */
  uint8_t remote_gid[16];
  uint32_t qp_num;
  uint32_t dest_qp_num;
  uint32_t rq_psn; /* The first PSN that we receive: the one that we advertised. */
  uint32_t sq_psn; /* The first PSN that we send: the one that the peer advertised. */
  uint32_t mtu;    /* In bytes. */
  uint32_t flow_label;
  uint16_t local_lid;
  uint16_t remote_lid;
  uint16_t pkey;
  uint8_t sl;
  uint8_t traffic_class;
  uint8_t hop_limit;
  uint8_t rate;
  uint8_t max_dest_rd_atomic;
  uint8_t max_rd_atomic;
  uint8_t retry_cnt;
  uint8_t rnr_retry;
  uint8_t timeout;
  uint8_t min_rnr_timer;
  uint32_t private_data_size; /* Of the whole area: the wire gives no length. */
  uint8_t private_data[196];
} fpgacm_connection_info;

/* `peer` is a GUID, a GID or an IP address. */
fpgacm_code fpgacm_host_connect(fpgacm_host* host, const char* peer,
                                const fpgacm_connect_options* options,
                                fpgacm_connection** connection, fpgacm_error* error);
fpgacm_code fpgacm_host_listen(fpgacm_host* host, const char* service, fpgacm_error* error);
/* Takes the next request, for you to accept or reject. FPGACM_AGAIN if none comes. */
fpgacm_code fpgacm_host_next_request(fpgacm_host* host, int32_t timeout_ms,
                                     fpgacm_connection_info* request, fpgacm_error* error);
/* Waits until the connection is established. */
fpgacm_code fpgacm_host_accept(fpgacm_host* host, uint64_t id, const fpgacm_accept_options* options,
                               fpgacm_connection** connection, fpgacm_error* error);
/* With REJ 28, and at most 148 bytes of private data. */
fpgacm_code fpgacm_host_reject(fpgacm_host* host, uint64_t id, const void* data, uint64_t size,
                               fpgacm_error* error);

fpgacm_code fpgacm_connection_get_info(const fpgacm_connection* connection,
                                       fpgacm_connection_info* info, fpgacm_error* error);
/* FPGACM_OK until it has closed. An orderly end is FPGACM_ERROR_DISCONNECTED if the peer began it,
 * and FPGACM_ERROR_CANCELLED if we did. */
fpgacm_code fpgacm_connection_why_closed(const fpgacm_connection* connection, fpgacm_error* error);
/* Waits for the peer's answer. This side closes even if none comes. */
fpgacm_code fpgacm_connection_disconnect(fpgacm_connection* connection, int32_t timeout_ms,
                                         fpgacm_error* error);
/* Disconnects if need be, without waiting. */
void fpgacm_connection_close(fpgacm_connection* connection);

/* ---- Receiving a stream ---- */

typedef struct {
  uint32_t struct_size;
  uint32_t free_running; /* Ask the board never to wait for us. On UC it never does. */
  uint32_t reconnect;    /* When an established connection fails, report a break and go on. */
  int32_t dma_buf;       /* Of a ring in one: its descriptor, above 0. `memory` may map it. */
  uint64_t dma_buf_offset;
  uint64_t ring_size; /* At least 4 KiB; by default 4 MiB, or less if no more may be locked. */
  uint64_t slot_size; /* The most that a chunk holds: a power of two from 256 bytes to 64 MiB. */
  /* A ring of your own, of `ring_size` bytes. Borrowed until the stream is closed and its chunks
   * are given back. */
  void* memory;
  uint64_t allow_gaps; /* Gaps and breaks are reported all the same, but the stream may end well. */
  uint64_t max_bytes;  /* It ends once you have been given this many. */
  uint64_t duration_ms; /* It stops this long after it first connected. */
} fpgacm_receive_options;

enum {
  FPGACM_GAP_LOST = 0,    /* On the way, or at the source. */
  FPGACM_GAP_OVERRUN = 1, /* The board wrote over it before you had given it back. */
  FPGACM_GAP_BREAK = 2,   /* The connection failed. What follows starts the board's next stream. */
  FPGACM_GAP_DROPPED = 3  /* The source had no room for these frames. They have no bytes. */
};

/* A place where the bytes that you get do not follow on. */
typedef struct fpgacm_gap {
  const struct fpgacm_gap* next; /* Null in the last. */
  const char* why;               /* Of one whose length is not known, in words; otherwise empty. */
  uint64_t offset;
  uint64_t length; /* 0 if it is not known: of a break, or what an inlet lost. */
  uint32_t cause;
  uint64_t frames; /* Known to be missing here, with any that it cut. */
} fpgacm_gap;

/* Ours, with its gaps, and lent until you give back this very pointer. You may keep many, but the
 * board can reuse only the slots ahead of the oldest. */
typedef struct {
  const uint8_t* data;    /* In the ring itself; from an inlet, it may be a copy. */
  const fpgacm_gap* gaps; /* Those found since the chunk before, or null. */
  uint64_t size;          /* 0 if it only reports gaps. */
  uint64_t offset;        /* In the stream. It counts the bytes of gaps. */
  uint64_t ring_offset;   /* In a dma-buf with no mapping, use this and not `data`. */
  uint32_t has_immediate; /* From an inlet: the message that ended it had immediate data. */
  uint32_t immediate;
} fpgacm_chunk;

/* It comes in arrays, and so never grows. */
typedef struct {
  const uint8_t* data; /* In the chunk, unless it came in fragments. */
  uint64_t size;
  uint64_t tag;
  uint64_t number; /* From 0 in each connection. It skips those that are missing. */
  uint32_t channel;
  uint32_t reserved;
} fpgacm_frame;

/* What it shows, if a stream ends with no gap and no error. */
enum {
  FPGACM_PROOF_WHOLE = 0,           /* You have all that the board sent. */
  FPGACM_PROOF_UP_TO_LAST_BYTE = 1, /* Of an inlet: nothing is missing ahead of the last byte. */
  FPGACM_PROOF_NONE = 2 /* Of an inlet on an adapter, which hides UC's losses and plain WRITEs. */
};

typedef struct {
  uint32_t struct_size;
  uint8_t connected;
  uint8_t ready; /* fpgacm_stream_next would not wait. */
  uint8_t ended; /* fpgacm_stream_next has given FPGACM_END, or a final error. */
  uint8_t free_running;
  uint16_t has_size;  /* The board has announced one. */
  uint16_t has_crc32; /* The stream has ended with one that agrees with what came. */
  uint32_t crc32;
  uint64_t size;
  uint64_t bytes; /* Lent to you, and not found overwritten. */
  uint64_t gaps;  /* Not counting breaks. */
  uint64_t lost_bytes;
  uint64_t breaks;
  uint64_t ring_size; /* These three count whole slots, in bytes. */
  uint64_t ring_fill;
  uint64_t ring_high_water;
  uint64_t has_frames;
  uint64_t frames;         /* Lent to you whole, and not found overwritten. */
  uint64_t dropped_frames; /* By the source. */
  uint64_t lost_frames;    /* After that, or cut. */
  uint64_t proof;
} fpgacm_stream_status;

/* All but `peer` is of the latest connection, and 0 until there has been one. */
typedef struct {
  uint32_t struct_size;
  uint32_t private_data_size; /* Of the whole area: the wire gives no length. */
  uint64_t guid;              /* The board's node GUID. */
  char peer[48];
  uint8_t private_data[168]; /* What the board's REP has behind the stream's own record. */
} fpgacm_stream_info;

/* Connects, and offers the peer a ring to write its stream into. */
fpgacm_code fpgacm_host_receive(fpgacm_host* host, const char* peer,
                                const fpgacm_connect_options* connect,
                                const fpgacm_receive_options* options, fpgacm_stream** stream,
                                fpgacm_error* error);
/* The same, but returns at once. If the connection cannot be made, fpgacm_stream_next says why. */
fpgacm_code fpgacm_host_start_receive(fpgacm_host* host, const char* peer,
                                      const fpgacm_connect_options* connect,
                                      const fpgacm_receive_options* options, fpgacm_stream** stream,
                                      fpgacm_error* error);
/* Waits until a stream that has not ended is ready. FPGACM_END once all have ended. Then call
 * fpgacm_stream_next on each, with a timeout of 0. */
fpgacm_code fpgacm_host_wait_any(fpgacm_host* host, fpgacm_stream* const* streams, uint32_t count,
                                 int32_t timeout_ms, fpgacm_error* error);

/* After FPGACM_AGAIN or a wake, call it again. Any other failure is final, and comes after all that
 * arrived. FPGACM_END means that you have had all that the board sent, and that the board was there
 * to the end. After a gap or a break, or if no byte ever came, it is FPGACM_ERROR_INCOMPLETE. */
fpgacm_code fpgacm_stream_next(fpgacm_stream* stream, int32_t timeout_ms,
                               const fpgacm_chunk** chunk, fpgacm_error* error);
/* FPGACM_OVERWRITTEN if a free-running board wrote over the bytes while you had them: discard what
 * you read. The chunk is gone either way. */
fpgacm_code fpgacm_chunk_give_back(const fpgacm_chunk* chunk, fpgacm_error* error);
/* The whole frames that end in the chunk, for as long as you have it. There may be none.
 * FPGACM_ERROR_UNSUPPORTED in a stream of plain bytes. */
fpgacm_code fpgacm_chunk_get_frames(const fpgacm_chunk* chunk, const fpgacm_frame** frames,
                                    uint64_t* count, fpgacm_error* error);
/* For poll(2) or an event loop: call fpgacm_stream_next with a timeout of 0 until FPGACM_AGAIN, and
 * then sleep until this is readable. Do not read or close it. An embedded host has none. */
fpgacm_code fpgacm_stream_get_descriptor(fpgacm_stream* stream, int32_t* descriptor,
                                         fpgacm_error* error);
fpgacm_code fpgacm_stream_get_info(const fpgacm_stream* stream, fpgacm_stream_info* info,
                                   fpgacm_error* error);
fpgacm_code fpgacm_stream_get_status(const fpgacm_stream* stream, fpgacm_stream_status* status,
                                     fpgacm_error* error);
/* By a name from docs/streams.md, such as "qp.resends". */
fpgacm_code fpgacm_stream_get_counter(const fpgacm_stream* stream, const char* name,
                                      uint64_t* value, fpgacm_error* error);
/* The board is asked to show that it lives, and is then disconnected. Unless `timeout_ms` is 0, it
 * waits for both answers. Whatever it returns, fpgacm_stream_next then gives what had arrived, and
 * FPGACM_END or the failure. */
fpgacm_code fpgacm_stream_stop(fpgacm_stream* stream, int32_t timeout_ms, fpgacm_error* error);
/* Disconnects if need be, without waiting. Chunks that you still have stay readable. */
void fpgacm_stream_close(fpgacm_stream* stream);

/* ---- An inlet: a stream from a board that has no CM. See docs/other-boards.md. ---- */

/* What a chunk is. */
enum {
  FPGACM_LAYOUT_SENDS = 0, /* A SEND. */
  FPGACM_LAYOUT_SLOTS = 1, /* A page, which a WRITE with immediate data closes. */
  FPGACM_LAYOUT_WRITES = 2 /* A WRITE. On an adapter it is the whole ring, at the stop. */
};

typedef struct {
  uint32_t struct_size;
  uint32_t layout;
  uint32_t slots;       /* In place of `ring_size`. */
  uint32_t slot_bits;   /* On an adapter: so many low bits of the immediate data number the slot. */
  uint64_t page_size;   /* Each chunk is so many bytes from the start of its slot. */
  uint64_t address;     /* Of the ring, as the board knows it. On udp, 0 by default. */
  uint32_t has_address; /* Needed only to demand 0 of an adapter. */
  uint32_t rkey;        /* On udp, 0 by default. An adapter chooses its own. */
  uint32_t peer_qpn;    /* If it is known ahead. UC needs none. */
  uint32_t silence_ms;  /* The stream ends well once data has come, and then none for this long. */
} fpgacm_inlet_options;

/* What the board must be told. */
typedef struct {
  uint32_t struct_size;
  uint32_t qpn;
  uint32_t psn; /* The first that it is to send. */
  uint32_t rkey;
  uint64_t address;
  uint64_t size;         /* Of the ring. */
  uint8_t local_gid[16]; /* Our address. IPv4 is ::ffff:a.b.c.d. */
  const uint8_t* memory; /* The ring, until the inlet is closed. The board may be writing. */
} fpgacm_inlet_info;

/* Makes a queue pair for you to tell the board of, which is sent nothing but ACKs and NAKs. Of
 * `connect` it takes the type, the path, the timeout, `liveness_ms`, `qpn`, and `psn`, which is 0
 * by default; of `receive` the ring, with any `slot_size`, and the last three members. A ring of
 * your own is borrowed until the inlet is closed too. */
fpgacm_code fpgacm_host_inlet(fpgacm_host* host, const char* peer,
                              const fpgacm_connect_options* connect,
                              const fpgacm_receive_options* receive,
                              const fpgacm_inlet_options* options, fpgacm_inlet** inlet,
                              fpgacm_error* error);
fpgacm_code fpgacm_inlet_get_info(const fpgacm_inlet* inlet, fpgacm_inlet_info* info,
                                  fpgacm_error* error);
/* RC takes packets from this call on, and UC from the start. They wait for the stream. */
fpgacm_code fpgacm_inlet_set_peer_qpn(fpgacm_inlet* inlet, uint32_t peer_qpn, fpgacm_error* error);
/* It succeeds once. `peer_qpn` may be 0 on UC, or if it has been given. Close both handles. */
fpgacm_code fpgacm_inlet_start(fpgacm_inlet* inlet, uint32_t peer_qpn, fpgacm_stream** stream,
                               fpgacm_error* error);
/* A stream that has been started goes on. */
void fpgacm_inlet_close(fpgacm_inlet* inlet);

/* ---- A file of frames that `--receive` saved. It is for one thread at a time. ---- */

fpgacm_code fpgacm_frame_file_open(const char* path, uint32_t allow_gaps, fpgacm_frame_file** file,
                                   fpgacm_error* error);
/* As fpgacm_stream_next, with offsets in the file. Give each chunk back. A pipe can make it wait.
 */
fpgacm_code fpgacm_frame_file_next(fpgacm_frame_file* file, const fpgacm_chunk** chunk,
                                   fpgacm_error* error);
void fpgacm_frame_file_close(fpgacm_frame_file* file);

/* ---- Sending a stream ---- */

typedef struct {
  uint32_t struct_size;
  uint32_t liveness_ms;
  uint64_t size;              /* To announce; by default none. */
  uint32_t frames;            /* The stream is of frames, and has no `size`. */
  uint32_t private_data_size; /* At most 168. */
  const void* private_data;
} fpgacm_send_options;

/* In place of fpgacm_host_next_request: takes the next request, in order to stream to its sender.
 * FPGACM_AGAIN if none comes. */
fpgacm_code fpgacm_host_send(fpgacm_host* host, const fpgacm_send_options* options,
                             int32_t timeout_ms, fpgacm_writer** writer, fpgacm_error* error);
/* Copies the bytes, and waits while the receiver's ring is full. FPGACM_ERROR_TIMED_OUT means only
 * that; once the connection has ended, it is FPGACM_ERROR_DISCONNECTED. */
fpgacm_code fpgacm_writer_write(fpgacm_writer* writer, const void* data, uint64_t size,
                                int32_t timeout_ms, fpgacm_error* error);
/* Says that the source had to drop this many bytes here, which the receiver reports as a gap.
 * FPGACM_ERROR_UNSUPPORTED if the receiver cannot be told. */
fpgacm_code fpgacm_writer_skip(fpgacm_writer* writer, uint64_t size, fpgacm_error* error);
/* These two are for `frames`, in place of the last two. A channel has 16 bits. After a timeout or a
 * wake, give the same frame again, and it goes on where it stopped; or drop it. */
fpgacm_code fpgacm_writer_write_frame(fpgacm_writer* writer, uint32_t channel, uint64_t tag,
                                      const void* data, uint64_t size, int32_t timeout_ms,
                                      fpgacm_error* error);
/* The source had to drop this many frames here, of which an unfinished one is the first. */
fpgacm_code fpgacm_writer_drop_frames(fpgacm_writer* writer, uint32_t count, fpgacm_error* error);
/* All that it has taken: after a timeout or a wake, this says where to go on. */
fpgacm_code fpgacm_writer_get_written(const fpgacm_writer* writer, uint64_t* written,
                                      fpgacm_error* error);
/* Marks the end, and waits until all has been delivered. On UC it knows only that all was sent. */
fpgacm_code fpgacm_writer_finish(fpgacm_writer* writer, int32_t timeout_ms, fpgacm_error* error);
/* Before fpgacm_writer_finish it cuts the stream, and the receiver is told so. */
void fpgacm_writer_close(fpgacm_writer* writer);

/* ---- Who a board is, and its registers. Of `connect`, only the timeout and the path may be set.
 */

typedef struct fpgacm_counter {
  const struct fpgacm_counter* next; /* Null in the last. */
  const char* name;                  /* From docs/registers.md. */
  uint64_t value;
} fpgacm_counter;

/* Ours, until you free the first of its list. */
typedef struct fpgacm_board_info {
  const struct fpgacm_board_info* next; /* Null in the last. */
  const char* address;
  const char* name;         /* The board's own bytes: escape them before you print them. */
  const char* capabilities; /* Of "registers key stream frames rc uc". */
  const char* streams_to;   /* The receiver of one of its streams; or empty. */
  const char* last_close;   /* Why a stream last ended, in words; empty if none has. */
  const fpgacm_counter* counters;
  uint64_t guid;
  uint64_t window_size;
  uint64_t uptime_s;
  uint32_t version;  /* The designer's. */
  uint32_t streams;  /* That are connected now. */
  uint32_t controls; /* Connections to its registers. */
} fpgacm_board_info;

/* It needs no key, and takes none of the board's connections. */
fpgacm_code fpgacm_host_identify(fpgacm_host* host, const char* peer,
                                 const fpgacm_connect_options* connect,
                                 const fpgacm_board_info** board, fpgacm_error* error);
/* On Ethernet: asks each address of a network such as "192.0.2.0/24", of at most 65,536. The list
 * is in the order of addresses, and null if there is no board. Each has 1,500 ms by default. */
fpgacm_code fpgacm_host_find_boards(fpgacm_host* host, const char* network,
                                    const fpgacm_connect_options* connect,
                                    const fpgacm_board_info** boards, fpgacm_error* error);
void fpgacm_boards_free(const fpgacm_board_info* boards);

typedef struct {
  uint32_t struct_size;
  uint32_t has_key; /* Needed only for a key of 0. */
  uint64_t key;     /* By default, FPGACM_KEY in the environment. */
} fpgacm_control_options;

/* Connects to the registers. The timeout is for that, and then for each access to make progress.
 * Each access takes effect once, in order. One that fails, or that a wake ends, is never tried
 * again, and its error says what is known of it. The next one then connects anew. */
fpgacm_code fpgacm_host_control(fpgacm_host* host, const char* peer,
                                const fpgacm_connect_options* connect,
                                const fpgacm_control_options* options, fpgacm_registers** registers,
                                fpgacm_error* error);
/* Of the window, which runs from address 0. */
fpgacm_code fpgacm_registers_get_size(const fpgacm_registers* registers, uint64_t* size,
                                      fpgacm_error* error);
fpgacm_code fpgacm_registers_read(fpgacm_registers* registers, uint64_t address, void* data,
                                  uint64_t size, fpgacm_error* error);
fpgacm_code fpgacm_registers_write(fpgacm_registers* registers, uint64_t address, const void* data,
                                   uint64_t size, fpgacm_error* error);
/* A word is little-endian in the window. */
fpgacm_code fpgacm_registers_read_word(fpgacm_registers* registers, uint64_t address,
                                       uint32_t* value, fpgacm_error* error);
fpgacm_code fpgacm_registers_write_word(fpgacm_registers* registers, uint64_t address,
                                        uint32_t value, fpgacm_error* error);
/* As fpgacm_host_identify. */
fpgacm_code fpgacm_registers_identify(fpgacm_registers* registers, const fpgacm_board_info** board,
                                      fpgacm_error* error);
void fpgacm_registers_close(fpgacm_registers* registers);

#ifdef __GNUC__
#pragma GCC visibility pop
#endif
#ifdef __cplusplus
}
#endif
#endif
