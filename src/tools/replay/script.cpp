#include "tools/replay/script.hpp"

#include <algorithm>
#include <array>
#include <map>
#include <set>
#include <tuple>

#include "mad/qp_rules.hpp"
#include "sa/records.hpp"
#include "text/format.hpp"

namespace fpgacm::replay {
namespace {

// Leaves room for sums of times.
constexpr Time kLatest = kNever / 8;

std::uint64_t tid_of(const Step& step) { return mad::header_of(step.mad()).tid; }

bool same_ends(const Path& a, const Path& b) {
  if (a.local_lid != Lid{}) return a.local_lid == b.local_lid && a.remote_lid == b.remote_lid;
  return a.local_gid == b.local_gid && a.remote_gid == b.remote_gid;
}

bool may_send(Role role, Type type) {
  if (type == Type::kRtu || type == Type::kLap) return role == Role::kActive;
  if (type == Type::kRep || type == Type::kApr || type == Type::kSidrRep)
    return role == Role::kPassive;
  return true;
}

class Builder {
 public:
  void add(const trace::Message& message) {
    Step step{.frame = message.frame,
              .time = std::clamp(message.time.value_or(latest_), latest_, kLatest),
              .link = message.link};
    if (!message.is_mad()) return add_data(step, message.packet);
    step.datagram = message.datagram();
    step.has_bad_icrc = message.icrc == trace::Icrc::kBad;
    step.destination_qp = message.packet.bth.destination_qp;
    if (mad::header_of(step.mad()).mgmt_class == mad::MadClass::kSa) return add_sa(step.datagram);
    latest_ = step.time;
    script_.timed = script_.timed && message.time;
    if (opens(step.type())) {
      place_request(step);
    } else if (!place(step)) {
      ++script_.skipped;
      return;
    }
    remember(step);
    script_.steps.push_back(step);
  }

  [[nodiscard]] std::size_t size() const { return script_.steps.size() + sa_answers_.size(); }

  Script finish() {
    std::vector<ByRole<std::optional<std::size_t>>> next(script_.connections.size());
    for (std::size_t i = script_.steps.size(); i-- > 0;) {
      Step& step = script_.steps[i];
      step.reply = next[step.connection][other(step.sender)];
      if (!step.is_data && step.type() != Type::kMra) next[step.connection][step.sender] = i;
    }
    return std::move(script_);
  }

 private:
  /// What a request and its copies have in common.
  using Identity = std::tuple<Gid, Lid, CommId, Guid, Qpn, Psn>;

  using End = std::pair<Lid, Gid>;
  using Sign = std::tuple<std::uint64_t, End, End>;

  /// What is needed of a connection only while reading.
  struct Progress {
    std::uint64_t tid = 0;
    bool is_lookup = false;
    std::optional<std::size_t> rep;
    std::optional<std::size_t> lap;
    ByRole<std::optional<std::size_t>> dreq;
  };

  void add_sa(const mad::Datagram& datagram) {
    const mad::Header header = mad::header_of(datagram.mad);
    if (header.method == mad::Method::kGetResp && header.status == 0 &&
        header.attribute_id == static_cast<std::uint16_t>(sa::Attribute::kPathRecord)) {
      const auto record = mad::decode_at<sa::PathRecord>(datagram.mad, sa::kDataOffset);
      answer_by_gids_[{record.sgid, record.dgid}] = answer_by_lids_[{record.slid, record.dlid}] =
          sa_answers_.size() + 1;
      sa_answers_.push_back(datagram);
    }
  }

  void add_data(Step& step, const mad::Packet& packet) {
    const auto found = awaiting_rtu_.find(packet.bth.destination_qp);
    if (found == awaiting_rtu_.end()) return;
    step.connection = found->second;
    if (!same_ends(script_.request_of(step).datagram.path, packet.path)) return;
    step.is_data = true;
    latest_ = step.time;
    script_.steps.push_back(step);
    awaiting_rtu_.erase(found);
  }

  void place_request(Step& step) {
    const Path& path = step.datagram.path;
    const bool is_lookup = step.type() == Type::kSidrReq;
    const auto req = is_lookup ? mad::Req{.primary = {.local_gid = path.remote_gid}}
                               : mad::decode_cm<mad::Req>(step.mad());
    const CommId id = ids_of(step.mad()).sender;
    const auto [entry, is_new] =
        requests_.try_emplace({req.primary.local_gid, path.remote_lid, id, req.local_ca_guid,
                               req.local_qpn, req.starting_psn});
    if (!is_new && !progress_[entry->second].dreq.active &&
        !progress_[entry->second].dreq.passive) {
      step.connection = entry->second;
      step.original = script_.connections[step.connection].request;
      return;
    }
    step.connection = entry->second = script_.connections.size();
    script_.connections.push_back(
        {.request = script_.steps.size(),
         .node = {node(req.primary.local_gid, req.local_ca_guid), node(req.primary.remote_gid, {})},
         .sa_answer = is_lookup ? std::nullopt : sa_answer_for(req, path)});
    progress_.push_back({.tid = tid_of(step), .is_lookup = is_lookup});
  }

  std::size_t node(const Gid& gid, Guid guid) {
    return nodes_.try_emplace({gid, guid}, nodes_.size()).first->second;
  }

  // By the GIDs or by the LIDs, so that a REQ that has one of them wrong is still held to it.
  [[nodiscard]] std::optional<mad::Datagram> sa_answer_for(const mad::Req& req,
                                                           const Path& arrival) {
    const std::size_t latest =
        std::max(answer_by_gids_[{req.primary.local_gid, req.primary.remote_gid}],
                 answer_by_lids_[{arrival.remote_lid, arrival.local_lid}]);
    return latest > 0 ? std::optional{sa_answers_[latest - 1]} : std::nullopt;
  }

  // Any one sign may be the fault that the replay is to find, so they are weighed together.
  [[nodiscard]] int likeness(const Step& step, Ids ids, std::uint64_t tid, std::size_t index,
                             Role sender) const {
    const Connection& connection = script_.connections[index];
    const Progress& progress = progress_[index];
    const auto is = [&](CommId id, Role role) {
      return id != CommId{} && id == connection.id[role];
    };
    const auto& dreq = progress.dreq[other(sender)];
    const bool echoes = tid != 0 && tid == (dreq ? tid_of(script_.steps[*dreq]) : progress.tid);
    const int score = (is(ids.sender, sender) ? 2 : 0) + (is(ids.receiver, other(sender)) ? 2 : 0) +
                      (echoes ? 1 : 0);
    if (score == 0) return 0;
    const Path& opened = script_.steps[connection.request].datagram.path;
    const bool by_address =
        step.link &&
        same_ends(step.datagram.path, sender == Role::kActive ? opened : opened.reversed());
    return score + (by_address ? 4 : 0);
  }

  // An ID or a TID, alone or with the two ends that used it.
  static std::array<Sign, 2> signs_of(const Step& step, std::uint64_t value) {
    const Path& path = step.datagram.path;
    const bool by_lid = path.local_lid != Lid{};
    const End local{path.local_lid, by_lid ? Gid{} : path.local_gid};
    const End remote{by_lid ? path.remote_lid : Lid{}, by_lid ? Gid{} : path.remote_gid};
    return {Sign{value, {}, {}}, Sign{value, std::min(local, remote), std::max(local, remote)}};
  }

  void index(const Step& step, std::uint64_t value) {
    constexpr std::size_t kLatestKept = 8;
    for (const Sign& sign : signs_of(step, value)) {
      std::set<std::size_t>& latest = by_sign_[sign];
      latest.insert(step.connection);
      if (latest.size() > kLatestKept) latest.erase(latest.begin());
    }
  }

  [[nodiscard]] std::set<std::size_t, std::greater<>> candidates_for(const Step& step) const {
    const Ids ids = ids_of(step.mad());
    std::set<std::size_t, std::greater<>> all;
    for (const std::uint64_t value :
         {std::uint64_t{ids.sender.value}, std::uint64_t{ids.receiver.value}, tid_of(step)}) {
      for (const Sign& sign : signs_of(step, value)) {
        const auto found = by_sign_.find(sign);
        if (found != by_sign_.end()) all.insert(found->second.begin(), found->second.end());
      }
    }
    return all;
  }

  bool place(Step& step) const {
    const Ids ids = ids_of(step.mad());
    const Type type = step.type();
    const std::uint64_t tid = tid_of(step);
    int best = 0;
    for (const std::size_t index : candidates_for(step)) {
      if (progress_[index].is_lookup != (type == Type::kSidrRep)) continue;
      for (const Role sender : {Role::kPassive, Role::kActive}) {
        const int score = may_send(sender, type) ? likeness(step, ids, tid, index, sender) : 0;
        if (score <= best) continue;
        best = score;
        step.connection = index;
        step.sender = sender;
      }
    }
    return best > 0;
  }

  void remember(Step& step) {
    Connection& connection = script_.connections[step.connection];
    Progress& progress = progress_[step.connection];
    const Type type = step.type();
    const auto first_or_copy = [&](std::optional<std::size_t>& first) {
      step.original = first;
      if (!first) first = script_.steps.size();
    };
    step.names_id = connection.id[step.sender] == CommId{};
    if (step.names_id && type != Type::kRej) connection.id[step.sender] = ids_of(step.mad()).sender;
    if (step.names_id) index(step, ids_of(step.mad()).sender.value);
    if (opens(type) || type == Type::kDreq) index(step, tid_of(step));
    if (type == Type::kDreq) first_or_copy(progress.dreq[step.sender]);
    if (type == Type::kLap) first_or_copy(progress.lap);
    if (type == Type::kApr) progress.lap.reset();
    if (type == Type::kRep) {
      first_or_copy(progress.rep);
      step.names_guid = !std::exchange(has_guid_[connection.node.passive], true);
    }
    if (!progress.rep || step.original) return;
    const Qpn qpn = passive_qpn(step, type == Type::kRep ? step : script_.steps[*progress.rep]);
    if (type == Type::kRep) awaiting_rtu_[qpn] = step.connection;
    if (type == Type::kRtu) awaiting_rtu_.erase(qpn);
  }

  [[nodiscard]] Qpn passive_qpn(const Step& step, const Step& rep) const {
    const auto type = mad::qp_type_of(mad::decode_cm<mad::Req>(script_.request_of(step).mad()));
    return mad::qpn_of(mad::decode_cm<mad::Rep>(rep.mad()), type.value_or(QpType::kRc));
  }

  Script script_;
  Time latest_{};
  std::vector<Progress> progress_;
  std::vector<mad::Datagram> sa_answers_;
  // These two give a place in `sa_answers_`, from 1.
  std::map<std::pair<Gid, Gid>, std::size_t> answer_by_gids_;
  std::map<std::pair<Lid, Lid>, std::size_t> answer_by_lids_;
  std::map<Sign, std::set<std::size_t>> by_sign_;
  std::map<Identity, std::size_t> requests_;
  std::map<std::pair<Gid, Guid>, std::size_t> nodes_;
  std::map<std::size_t, bool> has_guid_;
  std::map<Qpn, std::size_t> awaiting_rtu_;
};

}  // namespace

Ids ids_of(const mad::Mad& mad) {
  const auto ids = mad::decode_cm<mad::Rtu>(mad);  // Every message starts as this one does.
  const Type type = type_of(mad);
  if (opens(type)) return {.sender = ids.local_comm_id};
  if (type == Type::kSidrRep) return {.receiver = ids.local_comm_id};
  return {ids.local_comm_id, ids.remote_comm_id};
}

Result<Script> load(trace::Reader& reader) {
  Builder builder;
  while (const trace::Message* message = reader.next()) {
    builder.add(*message);
    if (builder.size() <= kMaxMessages) continue;
    return text::invalid_argument(
        fmt::format("the trace has more than {} CM messages and PathRecords", kMaxMessages),
        fmt::format("Cut it before frame {}, as with editcap -r", message->frame));
  }
  if (auto whole = reader.outcome(); !whole) return whole.error();
  if (const std::uint64_t cut = reader.tally().too_short; cut > 0) {
    return text::invalid_argument(
        fmt::format("{} of the trace's packets are cut too short to replay", cut),
        "Turn off truncation at the mirror port: a MAD needs up to 350 bytes. If the sender may "
        "have cut them, run 'fpgacm explain'");
  }
  Script script = builder.finish();
  if (script.connections.empty()) {
    return text::invalid_argument("the trace has no REQ or SIDR_REQ, so nothing to replay",
                                  "Start the capture before the connection");
  }
  return script;
}

}  // namespace fpgacm::replay
