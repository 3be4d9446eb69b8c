// Failures that only an adapter reports: Soft-RoCE raises no event for them, and has no SQE.
#include <fpgacm/embedded.hpp>

#include "data/apps/app_runner.hpp"
#include "data/qp/datagram_qp.hpp"
#include "data/qp/verbs/events.hpp"
#include "data/qp/verbs/fake_verbs.hpp"
#include "host/api/access.hpp"
#include "host/core.hpp"
#include "support/must.hpp"

namespace fpgacm::data {
namespace {

using test::must;
using testing::HasSubstr;

class VerbsFaults : public FakeVerbs {
 protected:
  void raise(ibv_event_type type) { fake.events.push_back({{.qp = &fake.qp}, type}); }
  std::shared_ptr<Endpoint> make() {
    return must(make_verbs_endpoint(device, QpType::kRc, Role::kPassive, {}, {}));
  }
  Result<Completion> wait() {
    return host::Access::queue_pair(host::Access::core(host), endpoint).wait();
  }

  EmbeddedFabric fabric;
  Host host = must(fabric.add_host(Guid{0x10}));
  std::shared_ptr<Endpoint> endpoint = make();
};

TEST_F(VerbsFaults, WaitNamesAnAccessErrorThoughNothingWasPosted) {
  EXPECT_NE(wait().error().code, ErrorCode::kProtocol);
  raise(IBV_EVENT_QP_ACCESS_ERR);
  take_async_events(*device);
  const Error error = wait().error();
  EXPECT_EQ(error.code, ErrorCode::kProtocol);
  EXPECT_THAT(error.next_step, HasSubstr("R_Key"));
}

TEST_F(VerbsFaults, AFlushedReceiveIsExplainedByAnEventThatNobodyHasReadYet) {
  ASSERT_TRUE(endpoint->post_receive(7, {}));
  raise(IBV_EVENT_QP_REQ_ERR);
  fake.completions = {{.wr_id = 1, .status = IBV_WC_WR_FLUSH_ERR}};
  EXPECT_THAT(wait().error().cause, HasSubstr("the peer sent an invalid request"));
}

TEST_F(VerbsFaults, AResetForgetsTheQueuePairsFaultButNotItsCompletionQueues) {
  ASSERT_TRUE(endpoint->post_receive(7, {}));
  raise(IBV_EVENT_QP_ACCESS_ERR);
  fake.completions = {{.wr_id = 1, .status = IBV_WC_WR_FLUSH_ERR}};
  fake.states.clear();
  ASSERT_TRUE(endpoint->reset());
  EXPECT_THAT(fake.states, testing::ElementsAre(IBV_QPS_RESET, IBV_QPS_INIT));
  EXPECT_FALSE(endpoint->poll());
  EXPECT_FALSE(endpoint->fault());
  fake.events.push_back({{.cq = &fake.cq}, IBV_EVENT_CQ_ERR});
  EXPECT_THAT(endpoint->reset().error().cause, HasSubstr("completion queue overflowed"));
}

TEST_F(VerbsFaults, AnAppEndsWithTheCause) {
  struct Idle : AppInstance {
    Result<> on_completion(const Completion& /*completion*/) override { return {}; }
  };
  AppRunner runner{endpoint, std::make_unique<Idle>()};
  EXPECT_TRUE(runner.service({}));
  fake.events.push_back({{.cq = &fake.cq}, IBV_EVENT_CQ_ERR});
  take_async_events(*device);
  EXPECT_THAT(runner.service({}).error().cause, HasSubstr("completion queue overflowed"));
}

TEST_F(VerbsFaults, TheDisconnectionCarriesTheCause) {
  host::Sessions sessions;
  host::Session& session = sessions.open();
  sessions.equip(session, endpoint);
  session.was_established = true;
  raise(IBV_EVENT_QP_ACCESS_ERR);
  take_async_events(*device);
  sessions.closed(session);
  EXPECT_THAT(sessions.pop_event().value().error.value().cause, HasSubstr("no access"));
}

TEST_F(VerbsFaults, TheNextQueuePairInheritsNone) {
  raise(IBV_EVENT_QP_FATAL);
  take_async_events(*device);
  EXPECT_TRUE(endpoint->fault());
  endpoint.reset();
  EXPECT_FALSE(make()->fault());
}

TEST_F(VerbsFaults, OnlyInfiniBandMigrates) {
  device->attributes.device_cap_flags |= IBV_DEVICE_AUTO_PATH_MIG;
  EXPECT_TRUE(endpoint->migrates());
  device->ethernet = true;
  EXPECT_FALSE(endpoint->migrates());
}

TEST_F(VerbsFaults, DatagramsGoOnAfterASendThatFailed) {
  const auto qp =
      must(make_verbs_datagram_qp(host::Access::core(host)->transport(), device, kDefaultPKey, {}));
  const ref::UdMessage message{{.remote_lid = Lid{2}}, Qpn{5}};
  ASSERT_TRUE(qp->send(message));
  fake.states.clear();
  fake.completions = {{.wr_id = fake.sent.wr_id, .status = IBV_WC_LOC_LEN_ERR}};
  qp->service();
  EXPECT_THAT(fake.states, testing::ElementsAre(IBV_QPS_RTS));
  EXPECT_TRUE(qp->send(message));
  EXPECT_EQ(qp->counters().sent, 1U);
  EXPECT_EQ(qp->counters().dropped_too_long, 1U);
}

}  // namespace
}  // namespace fpgacm::data
