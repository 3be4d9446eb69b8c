// Failures that only an adapter reports: Soft-RoCE raises no event for them.
#include <fpgacm/app.hpp>

#include "data/qp/verbs/fixture.hpp"

namespace fpgacm {
namespace {

class VerbsFaults : public OnAdapter {
 protected:
  void fail_by(ibv_event_type type) { adapter.qp(qp.qpn()).fail(type); }
  void fail_cq(const QueuePair& of) {
    adapter.raise({{.cq = of.verbs()->send_cq}, IBV_EVENT_CQ_ERR});
  }

  QueuePair qp = must(pc.create_qp());
};

TEST_F(VerbsFaults, WaitNamesAnAccessErrorThoughNothingWasPosted) {
  EXPECT_EQ(qp.wait().error().code, ErrorCode::kTimedOut);
  fail_by(IBV_EVENT_QP_ACCESS_ERR);
  const Error error = qp.wait().error();
  EXPECT_EQ(error.code, ErrorCode::kProtocol);
  EXPECT_THAT(error.next_step, HasSubstr("R_Key"));
}

TEST_F(VerbsFaults, AFlushedReceiveIsExplainedByAnEventThatNobodyHasReadYet) {
  must(qp.post_receive(7));
  fail_by(IBV_EVENT_QP_REQ_ERR);
  EXPECT_THAT(qp.wait().error().cause, HasSubstr("the peer sent an invalid request"));
}

TEST_F(VerbsFaults, AResetForgetsTheQueuePairsFaultButNotItsCompletionQueues) {
  must(qp.post_receive(7));
  fail_by(IBV_EVENT_QP_ACCESS_ERR);
  must(qp.reset());
  EXPECT_EQ(adapter.qp(qp.qpn()).query(), IBV_QPS_INIT);
  EXPECT_EQ(qp.wait().error().code, ErrorCode::kTimedOut);
  fail_cq(qp);
  EXPECT_THAT(qp.reset().error().cause, HasSubstr("completion queue overflowed"));
}

TEST_F(VerbsFaults, AnAppEndsWithTheCause) {
  const Connection link = connect({.qp = {.app = App::discard()}});
  fail_cq(*link.queue_pair());
  wire.run_for(1s);
  EXPECT_THAT(link.why_closed().value().cause, HasSubstr("completion queue overflowed"));
}

TEST_F(VerbsFaults, TheDisconnectionCarriesTheCauseThoughTheDreqIsReadFirst) {
  adapter.show_in_sysfs();
  Host board = must(embedded.add_host(kOtherPc));
  must(pc.listen(kDefaultService));
  const Connection theirs = must(board.start_connect(kPc, kDefaultService));
  const Connection ours = must(pc.accept());
  wire.run_for(20ms);
  QueuePair sender = *theirs.queue_pair();
  must(sender.post({.op = Work::Op::kWrite, .local = must(sender.allocate(8)).bytes, .rkey = 1}));
  EXPECT_THAT(pc.wait(1s).value().error.value().cause,
              testing::AllOf(HasSubstr("no access"), HasSubstr("resp_remote_access_errors: 1")));
}

TEST_F(VerbsFaults, AnSrqThatFailsStopsItsTargetAlone) {
  QueuePair target = must(pc.create_qp({.type = QpType::kXrc, .role = Role::kPassive}));
  adapter.raise({{.srq = adapter.last_srq}, IBV_EVENT_SRQ_ERR});
  EXPECT_THAT(target.wait().error().cause, HasSubstr("shared receive queue"));
  EXPECT_EQ(qp.wait().error().code, ErrorCode::kTimedOut);
}

// The allocator gives the next one the same addresses, unless a sanitizer holds them back.
TEST_F(VerbsFaults, TheNextQueuePairInheritsNone) {
  {
    QueuePair first = must(pc.create_qp());
    adapter.qp(first.qpn()).fail(IBV_EVENT_QP_FATAL);
    fail_cq(first);
    EXPECT_EQ(first.wait().error().code, ErrorCode::kSystem);
  }
  EXPECT_EQ(must(pc.create_qp()).wait().error().code, ErrorCode::kTimedOut);
}

}  // namespace
}  // namespace fpgacm
