// XRC up to libibverbs' boundary, since Soft-RoCE has none. The library's inline functions call a
// provider of ours, and this program replaces the exported ones.
#include <gmock/gmock.h>

#include <deque>
#include <string>
#include <vector>

#include "data/verbs_endpoint.hpp"
#include "support/printers.hpp"

namespace {

struct Provider {
  verbs_context context{};
  ibv_cq cq{};
  ibv_xrcd domain{};
  ibv_qp qp{};
  std::deque<ibv_srq> srqs;
  std::size_t most_srqs = 2;
  __be16 pkey = 0xffff;

  ibv_qp_init_attr_ex qp_wanted{};
  std::vector<ibv_srq_init_attr_ex> srqs_wanted;
  std::vector<std::pair<ibv_srq*, std::uint64_t>> receives;
  ibv_send_wr sent{};
  std::vector<ibv_wc> completions;
  std::vector<std::string> destroyed;
};

Provider& provider() {
  static Provider only;
  return only;
}

int destroy(const char* what) {
  provider().destroyed.emplace_back(what);
  return 0;
}

}  // namespace

// The names of the parameters are the library's business.
// NOLINTBEGIN(readability-named-parameter)
extern "C" {
ibv_cq* ibv_create_cq(ibv_context*, int, void*, ibv_comp_channel*, int) { return &provider().cq; }
// ibv_create_qp_ex comes here when it is given only a protection domain.
ibv_qp* ibv_create_qp(ibv_pd*, ibv_qp_init_attr* qp_init_attr) {
  provider().qp_wanted.qp_type = qp_init_attr->qp_type;
  return &(
      provider().qp = {.context = &provider().context.context, .qp_type = qp_init_attr->qp_type});
}
int ibv_modify_qp(ibv_qp*, ibv_qp_attr*, int) { return 0; }
int ibv_query_pkey(ibv_context*, std::uint8_t, int, __be16* pkey) {
  *pkey = provider().pkey;
  return 0;
}
int ibv_destroy_qp(ibv_qp*) { return destroy("QP"); }
int ibv_destroy_srq(ibv_srq*) { return destroy("SRQ"); }
int ibv_destroy_cq(ibv_cq*) { return destroy("CQ"); }
int ibv_close_device(ibv_context*) { return 0; }
}

namespace fpgacm::data {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

void offer_objects(verbs_context& context) {
  context.query_port = [](ibv_context*, std::uint8_t, ibv_port_attr* port, std::size_t) {
    port->pkey_tbl_len = 1;
    return 0;
  };
  context.open_xrcd = [](ibv_context*, ibv_xrcd_init_attr*) { return &provider().domain; };
  context.close_xrcd = [](ibv_xrcd*) { return destroy("domain"); };
  context.create_srq_ex = [](ibv_context* owner, ibv_srq_init_attr_ex* wanted) -> ibv_srq* {
    auto& srqs = provider().srqs;
    if (srqs.size() == provider().most_srqs) return nullptr;
    provider().srqs_wanted.push_back(*wanted);
    srqs.push_back({.context = owner, .handle = static_cast<std::uint32_t>(0x70 + srqs.size())});
    return &srqs.back();
  };
  context.get_srq_num = [](ibv_srq* srq, std::uint32_t* number) {
    *number = srq->handle;
    return 0;
  };
  context.create_qp_ex = [](ibv_context* owner, ibv_qp_init_attr_ex* wanted) {
    provider().qp_wanted = *wanted;
    return &(provider().qp = {.context = owner, .qp_type = wanted->qp_type});
  };
}

void offer_queues(ibv_context_ops& ops) {
  ops.req_notify_cq = [](ibv_cq*, int) { return 0; };
  ops.poll_cq = [](ibv_cq*, int, ibv_wc* out) {
    const auto ready = std::exchange(provider().completions, {});
    return static_cast<int>(std::copy(ready.begin(), ready.end(), out) - out);
  };
  ops.post_srq_recv = [](ibv_srq* srq, ibv_recv_wr* request, ibv_recv_wr**) {
    provider().receives.emplace_back(srq, request->wr_id);
    return 0;
  };
  ops.post_send = [](ibv_qp*, ibv_send_wr* request, ibv_send_wr**) {
    provider().sent = *request;
    return 0;
  };
}
// NOLINTEND(readability-named-parameter)

class VerbsXrc : public testing::Test {
 protected:
  VerbsXrc() {
    fake = {};
    fake.context.sz = sizeof fake.context;
    ibv_context& context = fake.context.context;
    context.abi_compat = __VERBS_ABI_IS_EXTENDED;
    offer_objects(fake.context);
    offer_queues(context.ops);
    fake.cq.context = fake.domain.context = &context;
    device->context.reset(&context);
    device->attributes = {.max_qp_wr = 64, .device_cap_flags = IBV_DEVICE_XRC};
  }

  auto make(Role role, std::uint32_t srqs = 2) {
    return make_verbs_endpoint(device, QpType::kXrc, role, {.srqs = srqs}, {});
  }

  Provider& fake = provider();
  std::shared_ptr<VerbsDevice> device = std::make_shared<VerbsDevice>();
};

TEST_F(VerbsXrc, ThePortsTablesAreReadAgainOnlyWhenTheyFailOrExpire) {
  const auto first_pkey_unless = [&](PKey useless) {
    return *with_tables(*device, [&](const PortTables& port) -> Result<PKey> {
      return port.pkeys.at(0) != useless ? port.pkeys.at(0) : Result<PKey>{Error{}};
    });
  };
  EXPECT_EQ(first_pkey_unless({}), PKey{0xffff});
  device->tables_expiry = kNever;
  fake.pkey = 0x8181;
  EXPECT_EQ(first_pkey_unless({}), PKey{0xffff});
  EXPECT_EQ(first_pkey_unless(PKey{0xffff}), PKey{0x8181});
  fake.pkey = 0x8282;
  device->tables_expiry = {};
  EXPECT_EQ(first_pkey_unless({}), PKey{0x8282});
}

TEST_F(VerbsXrc, ATargetAndItsSrqsShareADomainAndAreFreedInOrder) {
  EXPECT_THAT((*make(Role::kPassive))->srqs(), ElementsAre(Srqn{0x70}, Srqn{0x71}));
  EXPECT_EQ(fake.qp_wanted.qp_type, IBV_QPT_XRC_RECV);
  EXPECT_EQ(fake.qp_wanted.xrcd, &fake.domain);
  for (const ibv_srq_init_attr_ex& srq : fake.srqs_wanted) {
    EXPECT_TRUE(srq.srq_type == IBV_SRQT_XRC && srq.xrcd == &fake.domain && srq.cq == &fake.cq);
  }
  EXPECT_THAT(fake.destroyed, ElementsAre("QP", "SRQ", "SRQ", "domain", "CQ"));
}

TEST_F(VerbsXrc, AFailureHalfWayLeavesNothingBehind) {
  EXPECT_THAT(make(Role::kPassive, 3).error().cause, HasSubstr("shared receive queue"));
  EXPECT_THAT(fake.destroyed, ElementsAre("SRQ", "SRQ", "domain", "CQ"));
}

TEST_F(VerbsXrc, ACompletionNamesItsSrqAndStoppingFlushesTheRest) {
  const auto target = *make(Role::kPassive);
  ASSERT_TRUE(target->post_receive(10, {}) && target->post_receive_to(Srqn{0x71}, 11, {}));
  EXPECT_EQ(fake.receives.at(1).first, &fake.srqs[1]);
  fake.completions = {{.wr_id = fake.receives[1].second, .opcode = IBV_WC_RECV}};
  const Completion done = target->poll().value();
  EXPECT_EQ(std::pair(done.id, done.srq), std::pair(std::uint64_t{11}, Srqn{0x71}));
  EXPECT_FALSE(target->poll());
  target->stop();
  const Completion rest = target->poll().value();
  EXPECT_TRUE(rest.id == 10 && rest.status == Completion::Status::kFlushed);
  EXPECT_FALSE(target->poll());
}

TEST_F(VerbsXrc, AnInitiatorsWorkNamesTheRemoteSrq) {
  const auto initiator = *make(Role::kActive);
  EXPECT_EQ(fake.qp_wanted.qp_type, IBV_QPT_XRC_SEND);
  EXPECT_TRUE(fake.srqs.empty());
  EXPECT_FALSE(initiator->activate({.type = QpType::kXrc, .role = Role::kPassive}));
  const auto active = initiator->activate(
      {.type = QpType::kXrc, .path = {.remote_lid = Lid{2}, .pkey = kDefaultPKey}});
  ASSERT_TRUE(active) << to_string(active.error());
  ASSERT_TRUE(initiator->post({.remote_srq = Srqn{0xabcdef}}));
  EXPECT_EQ(fake.sent.qp_type.xrc.remote_srqn, 0xabcdef);
}

}  // namespace
}  // namespace fpgacm::data
