#include "tools/explain/sweeps.hpp"

#include <algorithm>
#include <chrono>
#include <utility>

#include "judge/smp_answers.hpp"
#include "text/format.hpp"
#include "tools/trace/smp_words.hpp"

namespace fpgacm::trace {
namespace {

using judge::Smp;
using mad::LinkState;
using mad::Method;

// No manager asks again sooner, so a closer sight of a request is the capture's doing.
constexpr Duration kSoonestRepeat = std::chrono::milliseconds{5};
constexpr std::size_t kRecentTids = 8;
constexpr std::size_t kMaxKinds = 64;

std::uint32_t kind_of(const Smp& request) {
  return request.header().attribute_id * 4U + (request.is_set() ? 2 : 0) +
         (request.is_directed() ? 1 : 0);
}

// Linux gives each program its own upper half of the TID.
std::uint64_t asker_of(const Smp& smp) { return smp.header().tid >> 32U; }

std::string place_of(const Smp& smp, Lid lid) {
  if (!smp.is_directed()) return fmt::format("LID {}", lid);
  return "route " + judge::initial_path_of(smp);
}

bool is_same_request(const Smp& a, const Smp& b) {
  return kind_of(a) == kind_of(b) &&
         a.header().attribute_modifier == b.header().attribute_modifier &&
         std::ranges::equal(a.data(), b.data()) && place_of(a, a.dlid) == place_of(b, b.dlid);
}

void add_all(const judge::Findings& from, judge::Findings& to) {
  for (const Finding& each : from.findings) to.fault(each);
}

}  // namespace

Story& Sweeps::follow(const Message& message, Story& other) {
  Smp smp = judge::smp_of(message.packet, message.frame);
  if (!message.link) smp = {.mad = smp.mad, .frame = smp.frame};
  Port* port = nullptr;
  if (is_answer(smp)) {
    port = on_answer(message, smp);
  } else if (smp.header().method == Method::kGet || smp.is_set()) {
    port = on_request(message, smp);
    if (port == nullptr) {
      other.is_unjudged = true;
      other.limit(
          {"too_many_open", message.frame, "initial_path",
           fmt::format("SMPs go to more than {} ports, and the rest are not followed", kMaxPorts),
           "Capture on the link of the port of interest"});
    }
  }
  return port != nullptr ? port->story : other;
}

// One that keeps its request's method still shows by its direction.
bool Sweeps::is_answer(const Smp& smp) const {
  if (mad::is_response(smp.header().method) || smp.is_returning()) return true;
  const auto known = exchanges_.find(smp.header().tid);
  if (known == exchanges_.end() || smp.is_directed() || smp.slid == smp.dlid) return false;
  const Smp& request = known->second.request;
  return smp.slid == request.dlid && smp.dlid == request.slid &&
         smp.attribute() == request.attribute();
}

Sweeps::Port* Sweeps::find_port(const Smp& smp, Lid lid) {
  if (auto owner = by_lid_.upper_bound(lid); !smp.is_directed() && owner != by_lid_.begin()) {
    const auto& info = (--owner)->second->info;
    if (info && info->lid.value >> info->lmc == lid.value >> info->lmc) return owner->second;
  }
  const auto found = by_place_.find(place_of(smp, lid));
  return found == by_place_.end() ? nullptr : found->second;
}

Sweeps::Port* Sweeps::add_port(const std::string& place) {
  if (ports_.size() == kMaxPorts) return nullptr;
  Port& port = ports_.emplace_back();
  port.place = place;
  port.story.kind = Story::Kind::kPort;
  port.story.address[Role::kActive] = "unknown";
  port.story.address[Role::kPassive] = place;
  return by_place_[place] = &port;
}

Sweeps::Port* Sweeps::on_request(const Message& message, const Smp& request) {
  const std::uint64_t tid = request.header().tid;
  const auto known = exchanges_.find(tid);
  if (known != exchanges_.end() && is_same_request(known->second.request, request)) {
    on_repeat(known->second, message, request);
    return known->second.port;
  }
  Port* port = find_port(request, request.dlid);
  if (port == nullptr) port = add_port(place_of(request, request.dlid));
  if (port == nullptr) return nullptr;
  if (known != exchanges_.end()) {
    settle(tid);
  } else {
    tids_.push_back(tid);
  }
  if (tids_.size() > kMaxRequests) {
    settle(tids_.front());
    tids_.pop_front();
  }
  exchanges_[tid] = {port, request, mad::hop_pointer(request.header()), message.time, message.time};
  port->recent_tids.push_front(tid);
  if (port->recent_tids.size() > kRecentTids) port->recent_tids.pop_back();
  port->was_set = port->was_set || request.is_set();
  port->story.add_message(message, Role::kActive, smp_content(request));
  return port;
}

void Sweeps::on_repeat(Exchange& exchange, const Message& message, const Smp& request) {
  const unsigned hop = mad::hop_pointer(request.header());
  if (hop > mad::hop_pointer(exchange.request.header())) exchange.request.mad = request.mad;
  if (hop != exchange.first_hop) return;
  if (message.time && exchange.last_sent && *message.time - *exchange.last_sent < kSoonestRepeat)
    return;
  ++exchange.sends;
  exchange.last_sent = message.time;
  exchange.is_awaited = true;
  exchange.port->story.add_message(message, Role::kActive, smp_content(request));
}

// By its TID; or else it is for the request that its port has left unanswered, with a wrong one.
Sweeps::Exchange* Sweeps::exchange_answered_by(const Smp& answer) {
  if (const auto known = exchanges_.find(answer.header().tid); known != exchanges_.end())
    return &known->second;
  Port* port = find_port(answer, answer.slid);
  if (port == nullptr) return nullptr;
  for (const std::uint64_t tid : port->recent_tids) {
    const auto known = exchanges_.find(tid);
    if (known == exchanges_.end()) continue;
    Exchange& each = known->second;
    if (each.port == port && each.is_awaited && each.request.attribute() == answer.attribute() &&
        each.request.header().attribute_modifier == answer.header().attribute_modifier)
      return &each;
  }
  return nullptr;
}

Sweeps::Port* Sweeps::on_answer(const Message& message, const Smp& answer) {
  Exchange* exchange = exchange_answered_by(answer);
  if (exchange == nullptr) return find_port(answer, answer.slid);
  if (!exchange->is_awaited) return exchange->port;
  const Smp& request = exchange->request;
  const bool has_its_tid = answer.header().tid == request.header().tid;
  exchange->is_awaited = !has_its_tid;
  exchange->may_be_anothers = !has_its_tid && asker_of(answer) == asker_of(request);
  judge::Findings flaws;
  judge::check_smp_envelope(request, answer, flaws);
  if (has_its_tid) learn(*exchange, answer);
  Port& port = *exchange->port;
  port.story.add_message(message, Role::kPassive, smp_content(answer));
  if (flaws.faults() > 0) {
    if (exchange->flaws.findings.empty()) exchange->flaws = std::move(flaws);
    return &port;
  }
  add_all(flaws, port.story);
  if (port.answered.size() < kMaxKinds || port.answered.contains(kind_of(request)))
    port.answered[kind_of(request)] = answer.frame;
  if (exchange->sends_when_answered != 0) return &port;
  exchange->sends_when_answered = exchange->sends;
  exchange->answer_frame = answer.frame;
  if (message.time && exchange->first_sent) {
    judge::check_smp_lag(request, answer, *message.time - *exchange->first_sent, exchange->sends,
                         port.story);
  }
  return &port;
}

void Sweeps::learn(Exchange& exchange, const Smp& answer) {
  const Smp& request = exchange.request;
  if (request.attribute() == mad::SmpAttribute::kNodeInfo &&
      answer.attribute() == request.attribute() && answer.status() == 0) {
    const auto node = mad::decode_at<mad::NodeInfo>(answer.data());
    // Another board has been plugged in there.
    if (exchange.port->node && exchange.port->node->port_guid != node.port_guid) {
      if (Port* fresh = add_port(place_of(request, request.dlid))) exchange.port = fresh;
    }
    exchange.port->node = node;
    check_guid(exchange, answer.frame);
  }
  Port& port = *exchange.port;
  judge::check_smp_content(request, answer, port.node, port.story);
  const auto info = judge::own_port_info(request, answer, port.node);
  if (!info) return;
  port.info = info;
  port.info_frame = answer.frame;
  port.was_active = port.was_active || info->state == LinkState::kActive;
  if (info->lid != Lid{}) by_lid_[info->lid] = &port;
}

// Two routes may lead to one port, but not by two ports of one switch. Nor is a cable moved so
// soon.
void Sweeps::check_guid(const Exchange& exchange, std::uint64_t frame) {
  Port& port = *exchange.port;
  const Guid guid = port.node->port_guid;
  if (port.node->node_type != mad::NodeType::kAdapter || guid == Guid{} || !exchange.last_sent ||
      !exchange.request.is_directed() || (claims_.size() == kMaxPorts && !claims_.contains(guid)))
    return;
  const Claim claim{&port, *exchange.last_sent, asker_of(exchange.request)};
  const Claim earlier = std::exchange(claims_[guid], claim);
  const auto switch_of = [](const Port& each) {
    return each.place.substr(0, each.place.rfind(','));
  };
  if (earlier.port == nullptr || earlier.port->place == port.place ||
      earlier.asker != claim.asker || switch_of(*earlier.port) != switch_of(port) ||
      claim.time - earlier.time > judge::kSmpWait)
    return;
  port.story.fault(
      {"duplicate_guid", frame, "port_guid",
       fmt::format("the port at {} has the GUID {} too, and a manager knows ports by their GUIDs",
                   earlier.port->place, guid),
       "Give each board a GUID of its own, from its serial number, say"});
}

void Sweeps::settle(std::uint64_t tid) {
  const auto entry = exchanges_.extract(tid);
  const Exchange& exchange = entry.mapped();
  Port& port = *exchange.port;
  if (exchange.sends_when_answered == 0) {
    if (exchange.flaws.findings.empty() || (exchange.may_be_anothers && exchange.sends == 1))
      return settle_silence(exchange);
    return add_all(exchange.flaws, exchange.sends > 1 ? port.story : port.doubts);
  }
  // One repeat may have crossed the answer.
  if (exchange.sends <= exchange.sends_when_answered + 1) return;
  port.story.fault(
      {"smp_answer_lost", exchange.answer_frame, "tid",
       fmt::format("{} is answered, and yet sent {}: the answer does not reach the manager",
                   judge::request_name(exchange.request), times(exchange.sends)),
       "Check the answer's CRCs and length, and the link that leads back (perfquery)"});
}

// A capture can miss an answer, so only the manager's repeats prove that it had none.
void Sweeps::settle_silence(const Exchange& exchange) {
  Port& port = *exchange.port;
  const Smp& request = exchange.request;
  Finding silence =
      judge::smp_unanswered(request, exchange.sends, port.info ? port.info->m_key : 0);
  if (exchange.sends == 1) {
    return port.story.limit({"smp_answer_unseen", request.frame, "tid",
                             silence.cause + ", but the capture may lack it",
                             "Capture both directions, for a second longer"});
  }
  const auto answered = port.answered.find(kind_of(request));
  const bool recovered = answered != port.answered.end() && answered->second > request.frame;
  if (recovered || !judge::is_essential(request, port.node)) {
    silence.code = "smp_missed";
    silence.fix = recovered ? "Nothing: the port answered such a request later"
                            : "Answer every Get and Set, if only with status 0x0c: each silence "
                              "slows the sweep";
    return port.story.note(std::move(silence));
  }
  if (!request.is_directed() && !port.answered.empty() && port.place.starts_with("route"))
    silence.cause += ", though the port answers directed SMPs";
  // With no such sign of life, it may be a LID that nobody has.
  if (!request.is_directed() && !port.info) silence.severity = Severity::kNote;
  port.story.fault(std::move(silence));
}

void Sweeps::conclude(Port& port) {
  Story& story = port.story;
  const bool is_active = port.info && port.info->state == LinkState::kActive;
  if (is_active) {
    constexpr std::string_view kTolerated = "the port became Active all the same";
    for (const Finding& each : port.doubts.findings) port.doubts.excuse(each.code, kTolerated);
    for (const char* code : {"smp_refused", "smp_late", "smp_answer_lost", "bad_node_info",
                             "bad_port_info", "port_state_stuck"})
      story.excuse(code, kTolerated);
    story.excuse("smp_unanswered", "the port was last seen Active, and may have been unplugged");
  }
  add_all(port.doubts, story);
  if (port.info && !port.was_active && story.faults() == 0) {
    story.limit(
        {"port_not_active", port.info_frame, "state",
         fmt::format("the port is last seen in {}, with no fault in its answers{}",
                     judge::name_of(port.info->state),
                     port.was_set ? "" : ", and no manager has sent it a Set"),
         "Check that a subnet manager runs (sminfo), read its log, and capture its whole sweep"});
  }
  if (story.faults() > 0) story.outcome = Story::Outcome::kUnanswered;
  if (story.faults() > 0 && !port.answered.empty()) story.outcome = Story::Outcome::kRejected;
  if (is_active) story.outcome = Story::Outcome::kEstablished;
  story.subject =
      port.node ? fmt::format("{} at {}", port.node->port_guid, port.place) : port.place;
  if (port.info && port.info->lid != Lid{} && port.place.starts_with("route"))
    story.subject += fmt::format(", LID {}", port.info->lid);
  if (port.info) story.subject += ", " + judge::name_of(port.info->state);
}

void Sweeps::finish(const std::function<void(Story&)>& report) {
  for (const std::uint64_t tid : tids_) settle(tid);
  for (Port& port : ports_) {
    conclude(port);
    if (port.info || !port.story.findings.empty()) report(port.story);
  }
  *this = {};
}

}  // namespace fpgacm::trace
