#include "tools/check/agent/manager.hpp"

#include <algorithm>
#include <tuple>

#include "judge/smp_answers.hpp"
#include "os/sleep.hpp"
#include "text/format.hpp"
#include "tools/trace/fields.hpp"
#include "tools/trace/smp_words.hpp"

namespace fpgacm::check {
namespace {

std::string words_of_smp(const judge::Smp& smp) {
  return std::string{trace::type_of(smp.mad)} + trace::smp_line(smp);
}

// Each member of a header is as wide as its field.
template <class Edit>
void edit_header(judge::Smp& smp, Edit edit) {
  mad::Header header = smp.header();
  edit(header);
  std::ignore = mad::encode_at(header, smp.mad);
}

}  // namespace

Manager::Manager(port::SmpPort& port, AgentTarget target)
    : port_(port), target_(std::move(target)), random_(target_.seed) {
  if (target_.route.empty()) target_.route = {port.number()};
}

judge::Smp Manager::get(mad::SmpAttribute attribute, std::uint32_t modifier) const {
  judge::Smp smp;
  const mad::Header header{
      .mgmt_class = mad::MadClass::kSubnetDirected,
      .class_version = mad::kSmpVersion,
      .method = mad::Method::kGet,
      .class_specific = static_cast<std::uint16_t>(0x100 + target_.route.size()),
      .attribute_id = static_cast<std::uint16_t>(attribute),
      .attribute_modifier = modifier};
  std::ignore = mad::encode_at(header, smp.mad);
  std::ignore =
      mad::encode_at(mad::SmpHeader{target_.m_key, mad::kPermissiveLid, mad::kPermissiveLid},
                     smp.mad, mad::Header::kSize);
  std::ranges::copy(target_.route, &smp.mad[mad::kInitialPathOffset + 1]);
  return smp;
}

judge::Smp Manager::set(mad::SmpAttribute attribute, std::uint32_t modifier, Bytes data) const {
  judge::Smp smp = get(attribute, modifier);
  edit_header(smp, [](mad::Header& header) { header.method = mad::Method::kSet; });
  std::ranges::copy(data, &smp.mad[mad::kSmpDataOffset]);
  return smp;
}

judge::Smp Manager::to_lid(judge::Smp request, Lid lid) const {
  edit_header(request, [](mad::Header& header) {
    header.mgmt_class = mad::MadClass::kSubnet;
    header.class_specific = 0;
  });
  std::ignore = mad::encode_at(mad::SmpHeader{target_.m_key}, request.mad, mad::Header::kSize);
  std::fill(request.mad.begin() + mad::kInitialPathOffset, request.mad.end(), 0);
  request.slid = port_.lid();
  request.dlid = lid;
  return request;
}

judge::Smp Manager::ask(judge::Smp request, Grade if_silent) {
  edit_header(request, [&](mad::Header& header) {
    header.tid = std::uint64_t{random_.next()} << 32U;
    header.tid |= random_.next();
  });
  last_sent_ = words_of_smp(request);
  const std::string kind = judge::request_name(request) + (request.is_directed() ? "" : " by LID");
  if (unanswered_.contains(kind)) skip("The port does not answer " + kind);
  const Time start = os::steady_now();
  std::optional<port::HeardSmp> heard;
  unsigned sends = 0;
  for (; !heard && sends < judge::kSmpTries; ++sends) heard = try_once(request);
  earlier_tids_.insert(request.header().tid);
  if (!heard) {
    unanswered_.insert(kind);
    const judge::Finding silence = judge::smp_unanswered(request, sends);
    throw Verdict{if_silent, last_sent_, fmt::format("{}: {}", silence.code, silence.cause),
                  silence.fix, std::string{silence.code}};
  }
  has_heard_ = true;
  const judge::Smp& answer = heard->smp;
  last_heard_ = words_of_smp(answer);
  judge::Findings found = heard->frame_faults;
  judge::check_smp_envelope(request, answer, found);
  judge::check_smp_content(request, answer, node_, found);
  judge::check_smp_lag(request, answer, os::steady_now() - start, sends, found);
  if (request.attribute() == mad::SmpAttribute::kNodeInfo && answer.status() == 0)
    node_ = mad::decode_at<mad::NodeInfo>(answer.data());
  weigh(found);
  return answer;
}

std::optional<port::HeardSmp> Manager::try_once(const judge::Smp& request) {
  if (auto sent = port_.send(request, target_.patience); !sent) throw Abort{sent.error()};
  keep(request);
  for (;;) {
    auto heard = port_.receive();
    if (!heard) throw Abort{heard.error()};
    if (!*heard) return std::nullopt;
    const mad::Header header = (*heard)->smp.header();
    if (header.method == mad::Method::kTrap || earlier_tids_.contains(header.tid)) continue;
    keep((*heard)->smp);
    return std::move(*heard);
  }
}

void Manager::weigh(const judge::Findings& found) {
  Verdict failure{Grade::kFail, last_sent_};
  for (const judge::Finding& each : found.findings) {
    const bool is_fault = each.severity == judge::Severity::kFault;
    if (!is_fault && warning_.grade != Grade::kPass) continue;
    if (!reported_.emplace(each.code, each.field).second) continue;
    const std::string got = fmt::format("{}: {}", each.code, each.cause);
    if (!is_fault) {
      warning_ = {Grade::kWarning, last_sent_, got, each.fix, std::string{each.code}};
      continue;
    }
    if (failure.cause.empty()) failure.cause = each.code;
    failure.got += failure.got.empty() ? got : "; " + got;
    failure.expected += failure.expected.empty() ? each.fix : ". " + each.fix;
  }
  if (!failure.got.empty()) throw Verdict{failure};
}

void Manager::keep(const judge::Smp& smp) {
  mad::Packet packet = smp.packet();
  const Bytes payload = std::exchange(packet.payload, {});
  log_.push_back({os::steady_now(), packet, {payload.begin(), payload.end()}});
}

// The first scenario's NodeInfo leads each log, since `explain` judges other answers by it.
std::vector<Logged> Manager::take_log() {
  if (!introduction_) introduction_ = log_;
  return std::exchange(log_, *introduction_);
}

void Manager::reject(Grade grade, std::string expected) const {
  throw Verdict{grade, last_sent_, last_heard_, std::move(expected)};
}

void Manager::skip(std::string why) { throw Verdict{Grade::kNotApplicable, "", std::move(why)}; }

const mad::NodeInfo& Manager::node() const {
  if (!node_) skip("The port has given no NodeInfo");
  if (node_->node_type != mad::NodeType::kAdapter) skip("The node is not a channel adapter");
  return *node_;
}

mad::PortInfo Manager::read_port() {
  const judge::Smp answer = ask(get(mad::SmpAttribute::kPortInfo, node().port_number));
  if (answer.status() != 0) skip("The port has given no PortInfo");
  return mad::decode_at<mad::PortInfo>(answer.data());
}

}  // namespace fpgacm::check
