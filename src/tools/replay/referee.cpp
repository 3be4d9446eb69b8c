#include "tools/replay/referee.hpp"

#include <algorithm>

#include "text/format.hpp"
#include "tools/trace/fields.hpp"

namespace fpgacm::replay {
namespace {

constexpr const char* kNothing = "nothing";

std::string name_of(const mad::Mad& mad) { return std::string{trace::type_of(mad)}; }

// With the reason, since that is what one wants to know of a REJ that the trace does not have.
std::string summary_of(const mad::Mad& mad) {
  if (type_of(mad) != Type::kRej) return name_of(mad);
  return fmt::format("REJ {}", static_cast<unsigned>(mad::decode_cm<mad::Rej>(mad).reason));
}

std::string value_of(const Field& field, const mad::Mad& mad) {
  const std::string value = trace::value_of(field.info, mad);
  return value.empty() ? "zeros" : value;
}

void copy(const Field& field, const mad::Mad& from, mad::Mad& to) {
  if (field.info.width <= 64) return field.write(to, field.read(from));
  std::copy_n(&from[field.info.offset / 8], field.info.width / 8, &to[field.info.offset / 8]);
}

Difference extra(const Sent& sent) {
  const mad::Mad& mad = sent.datagram.mad;
  return {sent.after_frame, name_of(mad), "type", kNothing, summary_of(mad)};
}

std::optional<Difference> compare_destination(const Step& step, const mad::Datagram& ours) {
  if (step.destination_qp != ours.remote_qp) {
    return Difference{step.frame, name_of(step.mad()), "destination_qp",
                      to_string(step.destination_qp), to_string(ours.remote_qp)};
  }
  if (step.datagram.qkey != ours.qkey) {
    return Difference{step.frame, name_of(step.mad()), "deth.qkey", to_string(step.datagram.qkey),
                      to_string(ours.qkey)};
  }
  if (!step.link) return std::nullopt;
  const std::string traced =
      trace::destination_of({.link = step.link, .packet = {.path = step.datagram.path}});
  const std::string replayed =
      trace::destination_of({.link = step.link, .packet = {.path = ours.path.reversed()}});
  if (traced == replayed) return std::nullopt;
  return Difference{step.frame, name_of(step.mad()), "dst", traced, replayed};
}

}  // namespace

Referee::Referee(const Script& script, Role role, bool knows_path)
    : script_(script),
      role_(role),
      knows_path_(knows_path),
      findings_(script, role),
      waiting_(script.connections.size() + 1) {
  for (std::size_t index = 0; index < script.connections.size(); ++index) {
    by_peers_id_[script.connections[index].id[other(role)]].push_back(index);
  }
  findings_.check_icrcs(script, knows_path);
  if (!knows_path) return;
  for (const Step& step : script.steps) findings_.take(step, step.mad());
}

Referee::Key Referee::key_of(const Step& step, Symbol symbol) const {
  return {symbol, symbol == Symbol::kGuid ? script_.connections[step.connection].node[role_]
                                          : step.connection};
}

// A swap serves both directions, and a wrong value stays wrong.
void Referee::swap_symbol(const Step& step, const Field& field, mad::Mad& mad) const {
  if (field.symbol == Symbol::kNone || field.owner != role_) return;
  const auto found = bindings_.find(key_of(step, field.symbol));
  if (found == bindings_.end()) return;
  const auto [ours, traced] = found->second;
  const std::uint64_t value = field.read(mad);
  if (value == ours || value == traced) field.write(mad, value == ours ? traced : ours);
}

mad::Datagram Referee::translate(const Step& step) const {
  mad::Datagram datagram = step.datagram;
  for (const Field& field : fields_of(script_, step, knows_path_))
    swap_symbol(step, field, datagram.mad);
  return datagram;
}

mad::Datagram Referee::deliver(const Step& step) {
  const mad::Datagram datagram = translate(step);
  if (!knows_path_) findings_.take(step, datagram.mad);
  return datagram;
}

std::optional<std::size_t> Referee::connection_of(const mad::Mad& mad, const Step& now) const {
  const Ids ids = ids_of(mad);
  const auto is_open = [&](std::size_t index) {
    return &script_.steps[script_.connections[index].request] <= &now;
  };
  const auto latest = [&](const auto& by_id, auto id) -> std::optional<std::size_t> {
    const auto found = by_id.find(id);
    if (found == by_id.end()) return std::nullopt;
    const auto end = std::ranges::partition_point(found->second, is_open);
    return end == found->second.begin() ? std::nullopt : std::optional{end[-1]};
  };
  const auto ours = latest(by_own_id_, std::uint64_t{ids.sender.value});
  if (ours && script_.connections[*ours].id[other(role_)] == ids.receiver &&
      ids.receiver != CommId{})
    return ours;
  const auto peers = ids.receiver != CommId{} ? latest(by_peers_id_, ids.receiver) : std::nullopt;
  if (peers || ours) return peers ? peers : ours;
  return opens(type_of(mad)) ? std::nullopt : std::optional{now.connection};
}

void Referee::add(Sent sent) {
  const std::size_t index = sent.connection.value_or(waiting_.size() - 1);
  Queue& queue = waiting_[index];
  const auto is_same_answer = [&](const Sent& each) {
    return !each.due && each.datagram.mad == sent.datagram.mad;
  };
  // We answer at once, and so answer each repeat too. A side that was slow answers them all with
  // one.
  if (sent.connection && !sent.due && std::ranges::any_of(queue, is_same_answer)) {
    sent.due = kNever;
    sent.excused = true;
  }
  if (sent.due) dues_.emplace(*sent.due, index);
  queue.push_back(sent);
  ++waiting_count_;
  seen_.insert(sent.datagram.mad);
}

bool Referee::is_retransmission(const mad::Mad& mad) const {
  const Type type = type_of(mad);
  return (opens(type) || type == Type::kRep || type == Type::kDreq || type == Type::kLap) &&
         seen_.contains(mad);
}

std::size_t Referee::queue_for(const Step& step) const {
  const bool is_new = opens(step.type()) && !step.original && !waiting_.back().empty();
  return is_new ? waiting_.size() - 1 : step.connection;
}

// The order in which a side answers is its own affair, so each step seeks its own message.
const Sent* Referee::find(const Step& step, bool of_any_type) const {
  const Sent* spare = nullptr;
  for (const Sent& sent : waiting_[queue_for(step)]) {
    if (of_any_type ? sent.excused : type_of(sent.datagram.mad) != step.type()) continue;
    if (sent.due != kNever) return &sent;
    if (spare == nullptr) spare = &sent;
  }
  return spare;
}

bool Referee::has_message_for(const Step& step) const { return find(step, false) != nullptr; }
bool Referee::has_rival_for(const Step& step) const { return find(step, true) != nullptr; }

std::optional<Difference> Referee::judge(const Step& step) {
  const Sent* const found = find(step, false);
  if (found == nullptr) {
    const Sent* const rival = find(step, true);
    return Difference{step.frame, name_of(step.mad()), "type", summary_of(step.mad()),
                      rival != nullptr ? summary_of(rival->datagram.mad) : kNothing};
  }
  const mad::Datagram ours = found->datagram;
  Queue& queue = waiting_[queue_for(step)];
  queue.erase(queue.begin() + (found - queue.data()));
  --waiting_count_;
  if (!knows_path_) findings_.take(step, ours.mad);
  if (auto difference = compare(step, ours.mad)) return difference;
  return knows_path_ ? compare_destination(step, ours) : std::nullopt;
}

// What was free the first time is dictated in a retransmission.
void Referee::as_in_first_copy(const Step& step, const Field& field, mad::Mad& ours) const {
  const Step& original = script_.steps[*step.original];
  const mad::Mad& first = first_copies_.at(&original);
  const std::string value = value_of(field, ours);
  if (value == value_of(field, first)) {
    copy(field, original.mad(), ours);
  } else if (value == value_of(field, original.mad())) {
    copy(field, first, ours);
  }
}

std::optional<Difference> Referee::compare(const Step& step, const mad::Mad& ours) {
  if (!step.original) first_copies_[&step] = ours;
  mad::Mad shown = ours;
  for (const Field& field : fields_of(script_, step, knows_path_)) {
    if (step.original) {
      as_in_first_copy(step, field, shown);
    } else if (field.rule == Rule::kMapped) {
      bindings_[key_of(step, field.symbol)] = {field.read(ours), field.read(step.mad())};
      if (field.symbol == Symbol::kId) {
        std::vector<std::size_t>& all = by_own_id_[field.read(ours)];
        all.insert(std::ranges::upper_bound(all, step.connection), step.connection);
      }
      continue;
    } else if (field.rule == Rule::kFree ||
               (field.rule == Rule::kAtLeast && field.read(step.mad()) >= field.read(ours))) {
      continue;
    } else {
      swap_symbol(step, field, shown);
    }
    const std::string traced = value_of(field, step.mad());
    const std::string replayed = value_of(field, shown);
    if (traced != replayed)
      return Difference{step.frame, name_of(step.mad()), field.name, traced, replayed};
  }
  return std::nullopt;
}

void Referee::excuse_timers(std::size_t connection) {
  for (Sent& sent : waiting_[connection]) {
    if (sent.due) sent.excused = true;
  }
}

std::optional<Difference> Referee::overdue(Time now) {
  const auto is_late = [&](const Sent& sent) { return sent.due && *sent.due < now; };
  for (; !dues_.empty() && dues_.begin()->first < now; dues_.erase(dues_.begin())) {
    Queue& queue = waiting_[dues_.begin()->second];
    waiting_count_ -=
        std::erase_if(queue, [&](const Sent& sent) { return sent.excused && is_late(sent); });
    if (const auto late = std::ranges::find_if(queue, is_late); late != queue.end())
      return extra(*late);
  }
  return std::nullopt;
}

std::optional<Difference> Referee::left_over() const {
  const Sent* first = nullptr;
  for (const Queue& queue : waiting_) {
    for (const Sent& sent : queue) {
      if (!sent.due && (first == nullptr || sent.after_frame < first->after_frame)) first = &sent;
    }
  }
  return first != nullptr ? std::optional{extra(*first)} : std::nullopt;
}

}  // namespace fpgacm::replay
