#include "sa/client.hpp"

#include <algorithm>
#include <utility>

namespace fpgacm::sa {
namespace {

bool is_sa_response(const mad::Header& header) {
  return header.base_version == mad::kBaseVersion && header.mgmt_class == mad::MadClass::kSa &&
         mad::is_response(header.method);
}

// As std::visit, which would make firmware link abort().
template <std::size_t Index = 0, class Use>
auto with_job(Job& job, Use use) {
  if (auto* held = std::get_if<Index>(&job)) return use(*held);
  if constexpr (Index + 1 < std::variant_size_v<Job>) return with_job<Index + 1>(job, use);
  __builtin_trap();
}

}  // namespace

Client::Client(const LocalPort& port, std::span<QuerySlot> slots, std::span<CacheEntry> cache,
               std::uint64_t seed, const Settings& settings)
    : context_{port, settings, mad::Random{seed}}, slots_(slots), cache_(cache) {
  context_.last_tid = context_.random.next();
  for (QuerySlot& slot : slots_) slot = {};
}

std::optional<QueryId> Client::resolve(Time now, const Target& target, Time deadline) {
  if (QuerySlot* shared = share(target)) {
    ++shared->users_;
    shared->deadline_ = std::max(shared->deadline_, deadline);
    return shared->id_;
  }
  QuerySlot* slot = open(Resolution{target}, deadline);
  if (slot == nullptr) return std::nullopt;
  if (target.pkey && !context_.port.pkeys.find(*target.pkey)) {
    end(*slot, Failure{Cause::kNotMember, target.pkey->value});
  } else if (const std::optional<Path> path = cache_.find(now, target)) {
    ++counters_.cache_hits;
    end(*slot, Resolved{*path, Source::kCache});
  } else {
    ask(now, *slot);
  }
  return slot->id_;
}

std::optional<QueryId> Client::start(Time now, const Job& job, Time deadline) {
  QuerySlot* slot = open(job, deadline);
  if (slot == nullptr) return std::nullopt;
  ask(now, *slot);
  return slot->id_;
}

QuerySlot* Client::share(const Target& target) {
  for (QuerySlot& slot : slots_) {
    const auto* job = std::get_if<Resolution>(&slot.job_);
    if (slot.users_ > 0 && slot.shareable_ && job != nullptr && job->target() == target)
      return &slot;
  }
  return nullptr;
}

QuerySlot* Client::open(const Job& job, Time deadline) {
  for (QuerySlot& slot : slots_) {
    if (slot.users_ > 0) continue;
    ++last_id_.value;
    slot.id_ = last_id_;
    slot.users_ = 1;
    slot.deadline_ = deadline;
    slot.job_ = job;
    slot.outcome_.reset();
    slot.heard_ = false;
    slot.shareable_ = true;
    return &slot;
  }
  return nullptr;
}

void Client::ask(Time now, QuerySlot& slot) {
  const Request request = with_job(slot.job_, [&](auto& job) { return job.request(context_); });
  slot.exchange_.start(context_, now, request);
  end_if_failed(slot);
}

void Client::end_if_failed(QuerySlot& slot) {
  const std::optional<Failure> trouble = slot.exchange_.trouble();
  if (trouble && slot.exchange_.has_failed()) end(slot, *trouble);
}

void Client::end(QuerySlot& slot, const Outcome& outcome) {
  slot.exchange_.stop();
  slot.outcome_ = outcome;
  // One who asks later deserves a try of their own.
  if (std::holds_alternative<Failure>(outcome)) slot.shareable_ = false;
}

void Client::cancel(QueryId id) {
  for (QuerySlot& slot : slots_) {
    if (slot.users_ == 0 || slot.id_ != id) continue;
    if (--slot.users_ == 0) slot.exchange_.stop();
  }
}

void Client::forget(const Path& path) {
  cache_.forget(path);
  for (QuerySlot& slot : slots_) {
    const auto* resolved = slot.outcome_ ? std::get_if<Resolved>(&*slot.outcome_) : nullptr;
    if (resolved != nullptr && same_destination(resolved->path, path)) slot.shareable_ = false;
  }
}

void Client::set_port(Time now, const LocalPort& port) {
  if (port == context_.port) return;
  context_.port = port;
  cache_.clear();
  for (QuerySlot& slot : slots_) {
    if (slot.is_running()) {
      ask(now, slot);
    } else {
      slot.shareable_ = false;
    }
  }
}

void Client::handle_mad(Time now, const Path& from, Bytes bytes) {
  if (bytes.size() < kDataOffset || !is_sa_response(mad::decode_at<mad::Header>(bytes))) {
    ++counters_.malformed;
    return;
  }
  const Headers headers = headers_of(bytes);
  for (QuerySlot& slot : slots_) {
    if (!slot.is_running() || !slot.exchange_.expects(from.remote_lid, headers.common)) continue;
    const auto piece = slot.exchange_.handle(context_, now, headers, bytes.subspan(kDataOffset));
    if (piece) {
      take(now, slot, *piece);
    } else {
      end_if_failed(slot);
    }
    return;
  }
  ++counters_.unmatched;
  answer_stray(from, headers);
}

void Client::take(Time now, QuerySlot& slot, Piece piece) {
  slot.heard_ = true;
  const auto feed = [&](auto& job) -> std::optional<Outcome> {
    if (piece.first) {
      slot.reader_ = {slot.exchange_.record_size(), piece.stride};
      job.begin_answer();
    }
    while (const std::optional<Bytes> record = slot.reader_.next(piece.data)) job.take(*record);
    if (!piece.last) return std::nullopt;
    return job.end_answer(context_, slot.reader_.is_inside_record());
  };
  const std::optional<Outcome> outcome = with_job(slot.job_, feed);
  if (!outcome) {
    if (piece.last) ask(now, slot);
    return;
  }
  const auto* job = std::get_if<Resolution>(&slot.job_);
  if (const auto* resolved = std::get_if<Resolved>(&*outcome);
      resolved != nullptr && job != nullptr) {
    cache_.store(job->target(), resolved->path, after(now, context_.settings.cache_lifetime));
  }
  end(slot, *outcome);
}

// The SA repeats a table until it hears from us: our last ACK was lost, or the query has ended.
void Client::answer_stray(const Path& from, const Headers& headers) {
  const RmppHeader& rmpp = headers.rmpp;
  if (context_.port.reassembles_tables || !rmpp.active || rmpp.type != RmppType::kData) return;
  const std::optional<PKey> pkey = context_.port.pkeys.find(from.pkey);
  if (!pkey) return;
  mad::Datagram to{.path = from};
  to.path.pkey = *pkey;
  stray_reply_ = rmpp_reply(to, headers,
                            rmpp.last ? rmpp_ack(rmpp.segment, rmpp.segment)
                                      : rmpp_control(RmppType::kStop, RmppStatus::kNoResources));
}

void Client::handle_timeout(Time now) {
  for (QuerySlot& slot : slots_) {
    if (!slot.is_running()) continue;
    if (now >= slot.deadline_) {
      const Failure plain{slot.heard_ ? Cause::kOutOfTime : Cause::kSilence};
      end(slot, slot.exchange_.trouble().value_or(plain));
    } else {
      slot.exchange_.handle_timeout(context_, now);
      end_if_failed(slot);
    }
  }
}

std::optional<mad::Datagram> Client::poll_transmit() {
  if (stray_reply_) return std::exchange(stray_reply_, std::nullopt);
  for (QuerySlot& slot : slots_) {
    if (auto reply = slot.exchange_.poll_reply()) return reply;
    if (auto request = slot.exchange_.poll_request()) {
      ++counters_.requests;
      return request;
    }
  }
  return std::nullopt;
}

std::optional<Event> Client::poll_event() {
  for (QuerySlot& slot : slots_) {
    if (slot.users_ == 0 || !slot.outcome_) continue;
    slot.users_ = 0;
    return Event{slot.id_, *slot.outcome_};
  }
  return std::nullopt;
}

Time Client::next_deadline() const {
  Time next = kNever;
  for (const QuerySlot& slot : slots_) {
    if (slot.is_running()) next = std::min({next, slot.deadline_, slot.exchange_.deadline()});
  }
  return next;
}

}  // namespace fpgacm::sa
