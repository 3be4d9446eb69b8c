#include "host/backend/engine/lookups.hpp"

#include <algorithm>

#include "cm/sidr.hpp"
#include "host/common/failures.hpp"
#include "host/common/private_data.hpp"
#include "host/resolve/await.hpp"
#include "mad/random.hpp"

namespace fpgacm::host {
namespace {

using namespace std::chrono_literals;

class EngineLookups final : public Lookups {
 public:
  EngineLookups(const Environment& environment, const std::vector<mad::SidrOffer>& offers,
                std::uint64_t seed)
      : env_(environment), offers_(offers), random_(seed) {}

  Result<LookupResult> ask(const Question& question) override {
    const auto source_port = static_cast<std::uint16_t>(random_.next() | 0x8000U);
    auto data = with_ip_cm_header(question.service, question.path, source_port,
                                  question.options.private_data, question.ipv4);
    const Duration interval = std::clamp<Milliseconds>(question.options.timeout / 16, 100ms, 1s);
    const auto attempt = [&] {
      requester_.emplace(
          now(), cm::LookupParams{question.path, question.service, data, interval,
                                  question.deadline, random_.next(), env_.transport.port().ids});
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
      return static_cast<bool>(env_.transport.send(mad::packet_of(*reply)));
    }
    if (!requester_) return false;
    if (requester_->handle_datagram(now(), datagram)) return true;
    if (mad::cm_attribute(datagram.mad) == mad::CmAttribute::kSidrRep &&
        mad::is_cm_message(mad::header_of(datagram.mad))) {
      env_.transport.note_dropped(
          datagram.path.remote_gid,
          unknown_id("request_id", mad::decode_cm<mad::SidrRep>(datagram.mad).request_id));
    }
    return false;
  }

 private:
  using State = cm::SidrRequester::State;

  [[nodiscard]] Time now() const { return env_.transport.now(); }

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
      if (auto sent = env_.transport.send(mad::packet_of(*request)); !sent) return sent;
    }
    const Time due = requester.next_deadline();
    const auto news = [&] {
      return requester.state() != State::kAsking || requester.next_deadline() != due;
    };
    if (env_.loop.run_until(news, due) || now() >= due) return {};
    return env_.loop.interruption();
  }

  Result<> reroute(const Question& question, cm::SidrRequester& requester) {
    PathOptions options = question.options.path;
    options.dlid.reset();
    options.ipoib_port.reset();
    const auto path = await_resolver<Path>(env_.loop, env_.resolver, [&](const auto& done) {
      return env_.resolver.resolve(requester.path().remote_gid, options, question.deadline, done,
                                   question.service);
    });
    if (!path) return path.error();
    requester.reroute(now(), *path);
    return {};
  }

  Environment env_;
  const std::vector<mad::SidrOffer>& offers_;
  mad::Random random_;
  std::optional<cm::SidrRequester> requester_;
};

}  // namespace

std::unique_ptr<Lookups> make_engine_lookups(const Environment& environment,
                                             const std::vector<mad::SidrOffer>& offers,
                                             std::uint64_t seed) {
  return std::make_unique<EngineLookups>(environment, offers, seed);
}

}  // namespace fpgacm::host
