#include "host/backend/lookups.hpp"

#include <algorithm>

#include "cm/sidr.hpp"
#include "host/api/await.hpp"
#include "host/common/private_data.hpp"
#include "mad/ip_cm.hpp"
#include "text/format.hpp"

namespace fpgacm::host {
namespace {

using namespace std::chrono_literals;
using State = cm::SidrRequester::State;

class EngineLookups final : public Lookups {
 public:
  EngineLookups(Core& core, const std::vector<mad::SidrOffer>& offers, std::uint64_t seed)
      : core_(core), offers_(offers), random_(seed) {}

  Result<LookupResult> ask(const Question& question) override {
    const auto source_port = static_cast<std::uint16_t>(random_.next() | 0x8000U);
    auto data = with_ip_cm_header(question.service, question.path, source_port,
                                  question.options.private_data, question.ipv4);
    const Duration interval = std::clamp<Milliseconds>(question.options.timeout / 16, 100ms, 1s);
    const auto attempt = [&] {
      requester_.emplace(now(), cm::LookupParams{question.path, question.service, data, interval,
                                                 question.deadline, random_.next()});
      return run(question, *requester_);
    };
    auto outcome = attempt();
    if (requester_->state() == State::kAnswered &&
        rewrite_refused_lookup(question, requester_->answer().status, data)) {
      outcome = attempt();
    }
    requester_.reset();
    return outcome;
  }

  bool handle(const mad::Datagram& datagram) override {
    if (const auto reply = cm::answer_sidr(offers_, datagram)) {
      return static_cast<bool>(core_.transport().send(mad::packet_of(*reply)));
    }
    return requester_ && requester_->handle_datagram(now(), datagram);
  }

 private:
  [[nodiscard]] Time now() const { return core_.transport().now(); }

  Result<LookupResult> run(const Question& question, cm::SidrRequester& requester) {
    while (requester.state() != State::kAnswered) {
      if (requester.state() == State::kTimedOut) return lookup_unanswered(question);
      const Result<> step = requester.state() == State::kNeedsPath ? reroute(question, requester)
                                                                   : send_and_wait(requester);
      if (!step) return step.error();
    }
    const mad::SidrRep& rep = requester.answer();
    if (rep.status != mad::SidrStatus::kSuccess) return lookup_refused(question, rep.status);
    return LookupResult{{requester.path(), rep.qpn, rep.qkey},
                        {rep.private_data.begin(), rep.private_data.end()}};
  }

  Result<> send_and_wait(cm::SidrRequester& requester) {
    if (const auto request = requester.poll_transmit(now())) {
      if (auto sent = core_.transport().send(mad::packet_of(*request)); !sent) return sent;
    }
    const Time due = requester.next_deadline();
    const auto news = [&] {
      return requester.state() != State::kAsking || requester.next_deadline() != due;
    };
    if (core_.run_until(news, due) || now() >= due) return {};
    return core_.interruption();
  }

  Result<> reroute(const Question& question, cm::SidrRequester& requester) {
    PathOptions options = question.options.path;
    options.dlid.reset();
    options.ipoib_port.reset();
    const auto path = await_resolver<Path>(core_, [&](const auto& done) {
      return core_.resolver().resolve(requester.path().remote_gid, options, question.deadline, done,
                                      question.service);
    });
    if (!path) return path.error();
    requester.reroute(now(), *path);
    return {};
  }

  Core& core_;
  const std::vector<mad::SidrOffer>& offers_;
  mad::Random random_;
  std::optional<cm::SidrRequester> requester_;
};

std::pair<const char*, const char*> words_for(mad::SidrStatus status) {
  using Status = mad::SidrStatus;
  switch (status) {
    case Status::kUnknownService:
      return {"it has no such datagram service", "Check --service-id; udaddy's is udp:7174"};
    case Status::kRejected: return {"its application said no", "Check the private data"};
    case Status::kNoQp: return {"it has no queue pair for the service", "Try again later"};
    case Status::kRedirect:
      return {"its redirect cannot be followed", "Look up the port that has the service"};
    case Status::kUnsupportedClassVersion: return {"it does not speak version 2 of the CM", ""};
    default: return {"the status is not one that the protocol defines", ""};
  }
}

}  // namespace

std::unique_ptr<Lookups> make_engine_lookups(Core& core, const std::vector<mad::SidrOffer>& offers,
                                             std::uint64_t seed) {
  return std::make_unique<EngineLookups>(core, offers, seed);
}

bool rewrite_refused_lookup(const Question& question, mad::SidrStatus status,
                            MutableBytes request) {
  return status == mad::SidrStatus::kRejected &&
         mad::rewrite_for_af_ib(question.service, question.path, request);
}

Error lookup_refused(const Question& question, mad::SidrStatus status) {
  const auto [cause, next_step] = words_for(status);
  return {ErrorCode::kRejected,
          fmt::format("{} refused the lookup of {} with SIDR status {}: {}", question.peer,
                      text::service_name(question.service), static_cast<int>(status), cause),
          next_step};
}

Error lookup_unanswered(const Question& question) {
  return {ErrorCode::kTimedOut,
          fmt::format("{} did not answer the SIDR_REQ in time", question.peer),
          "Check that it is up and answers SIDR, and on RoCE ARP too; --timeout waits longer"};
}

}  // namespace fpgacm::host
