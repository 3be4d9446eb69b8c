#include "host/backend/engine/lookups.hpp"

#include <algorithm>
#include <set>
#include <utility>

#include "cm/sidr.hpp"
#include "host/common/failures.hpp"
#include "host/common/private_data.hpp"
#include "mad/random.hpp"

namespace fpgacm::host {
namespace {

using namespace std::chrono_literals;

class EngineLookup final : public Lookup {
 public:
  EngineLookup(const Environment& environment, std::set<EngineLookup*>& open, Question question,
               std::uint64_t seed)
      : env_(environment),
        open_(open),
        question_(std::move(question)),
        random_(seed),
        data_(with_ip_cm_header(question_.service, question_.path,
                                static_cast<std::uint16_t>(random_.next() | 0x8000U),
                                question_.options.private_data, question_.ipv4)),
        requester_(new_requester()) {
    open_.insert(this);
  }

  ~EngineLookup() override {
    if (resolving_) env_.resolver.cancel(*resolving_);
    open_.erase(this);
  }

  bool handle(const mad::Datagram& datagram) { return requester_.handle_datagram(now(), datagram); }

  std::optional<Result<LookupResult>> poll() override {
    if (no_path_) return *no_path_;
    if (requester_.state() == State::kAnswered && !std::exchange(was_answered_, true) &&
        rewrite_refused_lookup(question_, requester_.answer().status, data_)) {
      requester_ = new_requester();
    }
    if (requester_.state() == State::kNeedsPath) {
      if (!question_.follows_redirects)
        return lookup_refused(question_, mad::SidrStatus::kRedirect);
      if (!resolving_) reroute();
      return std::nullopt;
    }
    if (const auto request = requester_.poll_transmit(now())) {
      if (auto sent = env_.transport.send(mad::packet_of(*request)); !sent) return sent.error();
    }
    if (requester_.state() == State::kTimedOut) return lookup_unanswered(question_);
    if (requester_.state() != State::kAnswered) return std::nullopt;
    const mad::SidrRep& rep = requester_.answer();
    if (rep.status != mad::SidrStatus::kSuccess) return lookup_refused(question_, rep.status);
    return LookupResult{{requester_.path(), rep.qpn, rep.qkey},
                        {rep.private_data.begin(), rep.private_data.end()}};
  }

  [[nodiscard]] Time next_deadline() const override {
    if (resolving_) return kNever;  // The resolver keeps the deadline.
    return requester_.state() == State::kAsking ? requester_.next_deadline() : Time{};
  }

 private:
  using State = cm::SidrRequester::State;

  [[nodiscard]] Time now() const { return env_.transport.now(); }

  cm::SidrRequester new_requester() {
    const Duration usual = std::clamp<Milliseconds>(question_.options.timeout / 16, 100ms, 1s);
    return {now(),
            {question_.path, question_.service, data_, question_.interval.value_or(usual),
             question_.deadline, random_.next(), env_.transport.port().ids}};
  }

  void reroute() {
    PathOptions options = question_.options.path;
    options.dlid.reset();
    options.ipoib_port.reset();
    const auto done = [this](const Result<Path>& path) {
      resolving_.reset();
      if (path) return requester_.reroute(now(), *path);
      no_path_ = path.error();
    };
    resolving_ = env_.resolver.resolve(requester_.path().remote_gid, options, question_.deadline,
                                       done, question_.service);
  }

  const Environment& env_;
  std::set<EngineLookup*>& open_;
  Question question_;
  mad::Random random_;
  std::vector<std::uint8_t> data_;
  cm::SidrRequester requester_;
  std::optional<Resolver::Ticket> resolving_;
  std::optional<Error> no_path_;
  bool was_answered_ = false;
};

class EngineLookups final : public Lookups {
 public:
  EngineLookups(const Environment& environment, const std::vector<mad::SidrOffer>& offers,
                std::uint64_t seed)
      : env_(environment), offers_(offers), random_(seed) {}

  std::unique_ptr<Lookup> start(Question question) override {
    return std::make_unique<EngineLookup>(env_, open_, std::move(question), random_.next());
  }

  bool handle(const mad::Datagram& datagram) override {
    if (const auto reply = cm::answer_sidr(offers_, datagram)) {
      return static_cast<bool>(env_.transport.send(mad::packet_of(*reply)));
    }
    if (open_.empty()) return false;
    if (std::ranges::any_of(open_, [&](EngineLookup* one) { return one->handle(datagram); }))
      return true;
    if (mad::cm_attribute(datagram.mad) == mad::CmAttribute::kSidrRep &&
        mad::is_cm_message(mad::header_of(datagram.mad))) {
      env_.transport.note_dropped(
          datagram.path.remote_gid,
          unknown_id("request_id", mad::decode_cm<mad::SidrRep>(datagram.mad).request_id));
    }
    return false;
  }

 private:
  Environment env_;
  const std::vector<mad::SidrOffer>& offers_;
  mad::Random random_;
  std::set<EngineLookup*> open_;
};

}  // namespace

std::unique_ptr<Lookups> make_engine_lookups(const Environment& environment,
                                             const std::vector<mad::SidrOffer>& offers,
                                             std::uint64_t seed) {
  return std::make_unique<EngineLookups>(environment, offers, seed);
}

}  // namespace fpgacm::host
