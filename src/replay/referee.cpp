#include "replay/referee.hpp"

#include <algorithm>

#include "text/format.hpp"
#include "trace/fields.hpp"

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

std::optional<std::size_t> Referee::connection_of(const mad::Mad& mad, const Step& now) const {
  const Ids ids = ids_of(mad);
  std::optional<std::size_t> likeliest;
  int best = 0;
  for (std::size_t index = script_.connections.size(); index-- > 0 && best < 3;) {
    const Connection& connection = script_.connections[index];
    if (&script_.steps[connection.request] > &now) continue;
    const auto id = bindings_.find({Symbol::kId, index});
    const bool ours = id != bindings_.end() && id->second.ours == ids.sender.value;
    const bool peers = ids.receiver != CommId{} && ids.receiver == connection.id[other(role_)];
    const int score = (peers ? 2 : 0) + (ours ? 1 : 0);
    if (score > best) likeliest = index;
    best = std::max(best, score);
  }
  if (!likeliest && !opens(type_of(mad))) return now.connection;
  return likeliest;
}

void Referee::add(const Sent& sent) {
  waiting_.push_back(sent);
  seen_.insert(sent.datagram.mad);
}

bool Referee::is_retransmission(const mad::Mad& mad) const {
  const Type type = type_of(mad);
  return (opens(type) || type == Type::kRep || type == Type::kDreq || type == Type::kLap) &&
         seen_.contains(mad);
}

// The order in which a side answers is its own affair, so each step seeks its own message.
Referee::Queue::const_iterator Referee::find(const Step& step, bool of_any_type) const {
  const bool is_new = opens(step.type()) && !step.original;
  return std::ranges::find_if(waiting_, [&](const Sent& sent) {
    return (sent.connection ? sent.connection == step.connection : is_new) &&
           (of_any_type ? !sent.excused : type_of(sent.datagram.mad) == step.type());
  });
}

bool Referee::has_message_for(const Step& step) const {
  return find(step, false) != waiting_.end();
}
bool Referee::has_rival_for(const Step& step) const { return find(step, true) != waiting_.end(); }

std::optional<Difference> Referee::judge(const Step& step) {
  const auto found = find(step, false);
  if (found == waiting_.end()) {
    const auto rival = find(step, true);
    return Difference{step.frame, name_of(step.mad()), "type", summary_of(step.mad()),
                      rival != waiting_.end() ? summary_of(rival->datagram.mad) : kNothing};
  }
  const mad::Datagram ours = found->datagram;
  waiting_.erase(found);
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
  for (Sent& sent : waiting_) {
    if (sent.due && sent.connection == connection) sent.excused = true;
  }
}

std::optional<Difference> Referee::overdue(Time now) {
  const auto is_late = [&](const Sent& sent) { return sent.due && *sent.due < now; };
  std::erase_if(waiting_, [&](const Sent& sent) { return sent.excused && is_late(sent); });
  const auto late = std::ranges::find_if(waiting_, is_late);
  if (late == waiting_.end()) return std::nullopt;
  return extra(*late);
}

std::optional<Difference> Referee::left_over() const {
  const auto answer = std::ranges::find_if(waiting_, [](const Sent& sent) { return !sent.due; });
  if (answer == waiting_.end()) return std::nullopt;
  return extra(*answer);
}

}  // namespace fpgacm::replay
