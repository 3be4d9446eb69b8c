/* swib-verbs.so, which each program in a guest preloads: the XRC calls that Soft-RoCE's provider
 * lacks. That provider makes initiators and SRQs as it is, and libibverbs still checks and encodes
 * every command. A provider of our own would need headers that no package installs. */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <errno.h>
#include <infiniband/verbs.h>
#include <stdio.h>
#include <stdlib.h>

#include "work.h"

/* The interface that libibverbs gives to providers. What we know of it is true of this version. */
#define PROVIDERS "IBVERBS_PRIVATE_34"

/* Room for any object of a provider's. Soft-RoCE's takes zeros to mean that no queue is mapped. */
enum { OBJECT_SIZE = 4096 };

struct provider_srq {
  struct ibv_srq srq;
  int type;
  void* domain;
  void* cq;
  uint32_t number;
};

static int (*plain_post_send)(struct ibv_qp*, struct ibv_send_wr*, struct ibv_send_wr**);
static struct ibv_qp* (*plain_create_qp)(struct ibv_context*, struct ibv_qp_init_attr_ex*);

/* Found late, so that a program that has no use for libibverbs does not load it. */
static void* from_libibverbs(const char* name, const char* version) {
  void* function = dlvsym(dlopen("libibverbs.so.1", RTLD_LAZY), name, version);

  if (function) return function;
  fprintf(stderr, "swib needs a libibverbs with %s@%s\n", name, version);
  abort();
}

static void* object_unless(int error, void* object) {
  if (!error) return object;
  free(object);
  errno = error;
  return NULL;
}

static struct ibv_xrcd* open_domain(struct ibv_context* context, struct ibv_xrcd_init_attr* init) {
  int (*command)(struct ibv_context*, void*, int, struct ibv_xrcd_init_attr*, void*, size_t, void*,
                 size_t) = from_libibverbs("ibv_cmd_open_xrcd", PROVIDERS);
  struct {
    struct ib_uverbs_cmd_hdr header;
    struct ib_uverbs_open_xrcd body;
  } request = {0};
  struct ib_uverbs_open_xrcd_resp response;
  void* domain = calloc(1, OBJECT_SIZE);

  if (!domain) return NULL;
  return object_unless(command(context, domain, OBJECT_SIZE, init, &request, sizeof request,
                               &response, sizeof response),
                       domain);
}

static int close_domain(struct ibv_xrcd* domain) {
  int (*command)(void*) = from_libibverbs("ibv_cmd_close_xrcd", PROVIDERS);
  const int error = command(domain);

  if (!error) free(domain);
  return error;
}

static struct ibv_qp* create_target(struct ibv_context* context, struct ibv_qp_init_attr_ex* init) {
  int (*command)(struct ibv_context*, void*, struct ibv_qp_init_attr_ex*, void*, size_t, void*,
                 size_t) = from_libibverbs("ibv_cmd_create_qp_ex", PROVIDERS);
  struct {
    struct ib_uverbs_cmd_hdr header;
    struct ib_uverbs_create_qp body;
  } request = {0};
  struct ib_uverbs_create_qp_resp response;
  void* qp = calloc(1, OBJECT_SIZE);

  if (!qp) return NULL;
  return object_unless(
      command(context, qp, init, &request, sizeof request, &response, sizeof response), qp);
}

static struct ibv_qp* create_qp(struct ibv_context* context, struct ibv_qp_init_attr_ex* init) {
  return (init->qp_type == IBV_QPT_XRC_RECV ? create_target : plain_create_qp)(context, init);
}

static int get_srq_number(struct ibv_srq* srq, uint32_t* number) {
  const struct provider_srq* whole = (const struct provider_srq*)srq;

  if (whole->type != IBV_SRQT_XRC) return EOPNOTSUPP;
  *number = whole->number;
  return 0;
}

static int post_send(struct ibv_qp* qp, struct ibv_send_wr* work, struct ibv_send_wr** refused) {
  if (qp->qp_type != IBV_QPT_XRC_SEND) return plain_post_send(qp, work, refused);
  for (; work; work = work->next) {
    struct ibv_send_wr one = *work;
    int error;

    one.next = NULL;
    one.send_flags |= work->qp_type.xrc.remote_srqn << SRQ_NUMBER_SHIFT;
    error = plain_post_send(qp, &one, refused);
    if (error) {
      *refused = work;
      return error;
    }
  }
  return 0;
}

/* A guest has one adapter, so every context is swib's. */
struct ibv_context* ibv_open_device(struct ibv_device* device) {
  struct ibv_context* (*plain_open)(struct ibv_device*) =
      from_libibverbs("ibv_open_device", "IBVERBS_1.1");
  struct ibv_context* context = plain_open(device);
  struct verbs_context* calls;

  if (!context) return NULL;
  calls = verbs_get_ctx(context);
  plain_post_send = context->ops.post_send;
  plain_create_qp = calls->create_qp_ex;
  context->ops.post_send = post_send;
  calls->create_qp_ex = create_qp;
  calls->open_xrcd = open_domain;
  calls->close_xrcd = close_domain;
  calls->get_srq_num = get_srq_number;
  return context;
}
