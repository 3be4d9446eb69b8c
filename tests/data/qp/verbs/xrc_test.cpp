// XRC up to libibverbs' boundary, since Soft-RoCE has none.
#include "data/qp/verbs/fake_verbs.hpp"

namespace fpgacm::data {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

class VerbsXrc : public FakeVerbs {
 protected:
  auto make(Role role, std::uint32_t srqs = 2) {
    return make_verbs_endpoint(device, QpType::kXrc, role, {.srqs = srqs}, {});
  }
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
