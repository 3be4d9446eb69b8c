#include "tools/check/scenario.hpp"

#include <algorithm>

#include "text/format.hpp"
#include "tools/check/recovery.hpp"

namespace fpgacm::check {

std::vector<Scenario> all_scenarios() {
  std::vector<Scenario> all;
  for (const auto list :
       {life_scenarios(), loss_scenarios(), teardown_scenarios(), field_scenarios(),
        header_scenarios(), receiving_scenarios(), sending_scenarios(), control_scenarios()}) {
    all.insert(all.end(), list.begin(), list.end());
  }
  return all;
}

std::vector<Scenario> nameable_scenarios() {
  std::vector<Scenario> all = all_scenarios();
  all.insert(all.end(), {kStaysConnected, kFreesItsSlot});
  return all;
}

Result<std::vector<Scenario>> choose_scenarios(const std::vector<std::string>& only,
                                               const std::vector<std::string>& skipped,
                                               Profile profile) {
  const std::vector<Scenario> all = nameable_scenarios();
  const auto find = [&](const std::string& name) {
    return std::ranges::find(all, name, &Scenario::name);
  };
  for (const auto& names : {only, skipped}) {
    for (const std::string& name : names) {
      if (find(name) == all.end())
        return text::invalid_argument("no scenario is named " + text::quote(name));
    }
  }
  std::vector<Scenario> some = only.empty() ? all_scenarios() : std::vector<Scenario>{};
  for (const std::string& name : only) some.push_back(*find(name));
  std::erase_if(some, [&](const Scenario& each) {
    return std::ranges::count(skipped, each.name) > 0 || (only.empty() && each.profile > profile);
  });
  if (some.empty()) return text::invalid_argument("every scenario is skipped");
  return some;
}

Call& hurried_call(Prober& host) {
  Call& call = host.call();
  call.req.local_cm_response_timeout = host.target().beat;
  host.request(call);
  return call;
}

Call& repeating_call(Prober& host) {
  Call& call = hurried_call(host);
  const Time first = host.now();
  if (!host.await<mad::Rep>(call))
    Prober::not_applicable("it does not repeat its REP, so there is nothing to stop: see rtu-lost");
  call.rep_interval = host.now() - first;
  return call;
}

void expect_reps_to_stop(Prober& host, Call& call, Grade otherwise) {
  host.settle(call, host.beat());
  host.expect_no<mad::Rep>(call, std::max(host.quiet_time(), 2 * call.rep_interval), otherwise);
}

// The CM cannot ask. But to a device that has forgotten a connection, its REQ is new.
void expect_alive(Prober& host, Call& call, Grade otherwise) {
  host.expect_no<mad::Dreq>(call, host.beat(), otherwise);
  const std::string sent = host.last_sent() + ", and then the connection's REQ again";
  host.send(call, call.req);
  const auto rep = host.await<mad::Rep>(call, host.beat());
  if (!rep || rep->local_comm_id == call.theirs()) return;
  throw Verdict{otherwise, sent, host.last_heard(),
                "no new connection, since it should still hold the first"};
}

Call& call_again(Prober& host, const Call& earlier) {
  Call& call = host.call();
  call.req.local_qpn = earlier.req.local_qpn;
  return call;
}

void expect_way_back(Prober& host, const Call& lost, Grade otherwise) {
  for (int attempt = 0; attempt < 5; ++attempt) {
    Call& call = call_again(host, lost);
    const auto rej = host.knock(call);
    if (!rej) return;
    host.require(rej->reason == RejectReason::kStaleConnection, host.last_heard(),
                 "a REP, or REJ 10", otherwise);
    host.settle(call, host.quiet_time());
  }
  host.judge(otherwise, "REJ 10 five times", "a REP once the old connection has been ended");
}

mad::SidrRep look_up(Prober& host, ServiceId service) {
  Call& call = host.call(service);
  mad::SidrReq req{call.req.local_comm_id, call.req.pkey, service};
  std::copy(call.req.private_data.begin(), call.req.private_data.end(), req.private_data.begin());
  host.send(call, req);
  bool& ignores = host.known().ignores_sidr;
  const auto rep = host.await<mad::SidrRep>(call, ignores ? host.quiet_time() : host.patience());
  ignores = !rep;
  host.hold_to({"wrong_comm_id"});
  if (!rep) Prober::not_applicable("it does not answer SIDR");
  return *rep;
}

ServiceId unknown_service(const Prober& host, std::uint64_t bits) {
  return ServiceId{host.target().service.value ^ bits};
}

}  // namespace fpgacm::check
