#include "sa/exchange.hpp"

#include <algorithm>
#include <utility>

namespace fpgacm::sa {
namespace {

constexpr std::uint8_t kMaxRedirects = 4;
constexpr std::uint8_t kRedirectHopLimit = 255;

// The kernel and ibsim put their own number in the high half.
std::uint32_t own_half(std::uint64_t tid) { return static_cast<std::uint32_t>(tid); }

}  // namespace

mad::Datagram rmpp_reply(mad::Datagram to, Headers segment, const RmppHeader& reply) {
  segment.common.method = mad::Method::kGetTable;
  segment.rmpp = reply;
  to.mad = {};
  static_cast<void>(encode_headers(segment, to.mad));
  return to;
}

void Exchange::start(Context& context, Time now, const Request& request) {
  const std::optional<mad::Datagram> owed = reply_;
  *this = {};
  reply_ = owed;
  request_ = request;
  const LocalPort& port = context.port;
  to_.path = {.local_gid = port.gid,
              .local_lid = port.lid,
              .remote_lid = port.sm_lid,
              .pkey = port.pkeys.preferred(),
              .sl = port.sm_sl};
  first_tid_ = context.last_tid + 1;
  context.last_tid += 1U + context.settings.attempts + kMaxRedirects;
  if (is_unicast(port.sm_lid)) {
    send(context, now);
  } else {
    fail({Cause::kNoSmLid});
  }
}

void Exchange::send(Context& context, Time now) {
  ++sent_;
  due_ = true;
  wait(context, now);
}

void Exchange::wait(Context& context, Time now) {
  const Settings& settings = context.settings;
  Duration pause = settings.first_wait;
  for (unsigned i = 1U + redirects_; i < sent_ && pause < settings.longest_wait; ++i) {
    pause = after(pause, pause);
  }
  pause = std::min(pause, settings.longest_wait);
  // Hosts that lost the SA together should not all come back at one instant.
  const Duration jitter = pause / 2048 * (context.random.next() & 0xffU);
  deadline_ = after(after(now, pause), jitter);
}

void Exchange::stop() {
  due_ = false;
  given_up_ = sent_;
  deadline_ = kNever;
}

std::nullopt_t Exchange::fail(Failure failure) {
  stop();
  trouble_ = failure;
  failed_ = true;
  return std::nullopt;
}

// The next attempt goes out when the timer ends.
void Exchange::set_back(Failure failure) {
  trouble_ = failure;
  if (transfer_) given_up_ = own_half(transfer_->common.tid) - first_tid_ + 1;
  transfer_.reset();
  receiver_ = {};
}

void Exchange::handle_timeout(Context& context, Time now) {
  if (now < deadline_) return;
  if (transfer_) {
    reply_ = rmpp_reply(to_, *transfer_, rmpp_control(RmppType::kAbort, RmppStatus::kTooLong));
    set_back({Cause::kBadTable, static_cast<std::uint16_t>(RmppStatus::kTooLong)});
  }
  const Failure failure = trouble_.value_or(Failure{Cause::kSilence});
  trouble_ = failure;
  if (sent_ - redirects_ < context.settings.attempts) {
    send(context, now);
  } else {
    fail(failure);
  }
}

bool Exchange::expects(Lid sender, const mad::Header& header) const {
  if (sender != to_.path.remote_lid) return false;
  const std::uint32_t attempt = own_half(header.tid) - first_tid_;
  if (attempt < given_up_ || attempt >= sent_) return false;
  if (transfer_ && own_half(header.tid) != own_half(transfer_->common.tid)) return false;
  // A refusal or a redirect need not echo the attribute.
  return header.status != 0 ||
         header.attribute_id == static_cast<std::uint16_t>(request_.attribute);
}

std::optional<Piece> Exchange::handle(Context& context, Time now, const Headers& headers,
                                      Bytes data) {
  const bool segment = request_.method == mad::Method::kGetTable && headers.rmpp.active &&
                       !context.port.reassembles_tables;
  std::optional<Piece> piece = segment ? handle_segment(context, now, headers, data) : Piece{data};
  if (!piece) return std::nullopt;
  if (headers.common.status != 0) return handle_status(context, now, headers.common.status, data);
  return piece_of(headers, *piece);
}

std::optional<Piece> Exchange::handle_segment(Context& context, Time now, const Headers& headers,
                                              Bytes data) {
  const RmppReceiver::Step step = receiver_.handle(headers.rmpp);
  if (step.reply) reply_ = rmpp_reply(to_, headers, *step.reply);
  if (step.aborted) set_back({Cause::kBadTable, static_cast<std::uint16_t>(*step.aborted)});
  if (!step.accepted) return std::nullopt;
  if (*step.accepted > data.size()) return fail({Cause::kBadRecord});
  if (!transfer_) transfer_ = headers;
  due_ = false;
  wait(context, now);
  return Piece{
      .data = data.first(*step.accepted), .first = headers.rmpp.first, .last = headers.rmpp.last};
}

std::optional<Piece> Exchange::handle_status(Context& context, Time now, std::uint16_t status,
                                             Bytes data) {
  if (status == kStatusNoRecords || status == kStatusInvalidGid) return Piece{};
  if ((status & mad::kStatusBusy) != 0 || status == kStatusNoResources) {
    set_back({Cause::kBusy});
  } else if ((status & mad::kStatusRedirect) != 0) {
    redirect(context, now, data);
  } else {
    fail({Cause::kStatus, status});
  }
  return std::nullopt;
}

std::optional<Piece> Exchange::piece_of(const Headers& headers, Piece piece) {
  if (request_.method != mad::Method::kGetTable) {
    if (piece.data.size() < request_.record_size) return fail({Cause::kBadRecord});
    return Piece{piece.data.first(request_.record_size), request_.record_size};
  }
  piece.stride = headers.sa.attribute_offset * kStrideUnit;
  if (!piece.first) return piece;
  if (piece.last && (piece.stride == 0 || piece.data.empty())) return Piece{};
  if (piece.stride < request_.record_size) return fail({Cause::kBadRecord});
  return piece;
}

void Exchange::redirect(Context& context, Time now, Bytes data) {
  if (data.size() < mad::ClassPortInfo::kSize || redirects_ == kMaxRedirects) {
    fail({Cause::kBadRedirect});
    return;
  }
  const mad::ClassDestination next = mad::decode_at<mad::ClassPortInfo>(data).redirect;
  // With neither a LID nor a GID, it names another QP of the same port.
  const Lid lid = next.lid == Lid{} && next.gid.is_zero() ? to_.path.remote_lid : next.lid;
  const std::optional<PKey> pkey = context.port.pkeys.find(next.pkey);
  if (!is_unicast(lid) || next.qp == Qpn{} || !pkey) {
    fail({Cause::kBadRedirect});
    return;
  }
  to_.path.remote_gid = next.gid;
  to_.path.flow_label = next.flow_label;
  to_.path.remote_lid = lid;
  to_.path.pkey = *pkey;
  to_.path.sl = next.sl;
  to_.path.traffic_class = next.traffic_class;
  to_.path.hop_limit = next.gid.is_zero() ? 0 : kRedirectHopLimit;
  to_.remote_qp = next.qp;
  to_.qkey = next.qkey;
  transfer_.reset();
  receiver_ = {};
  given_up_ = sent_;
  ++redirects_;
  send(context, now);
}

std::optional<mad::Datagram> Exchange::poll_reply() {
  if (!reply_) return std::nullopt;  // An exchange would copy its 300 bytes all the same.
  return std::exchange(reply_, std::nullopt);
}

std::optional<mad::Datagram> Exchange::poll_request() {
  if (!std::exchange(due_, false)) return std::nullopt;
  Headers headers{.sa = {.component_mask = request_.component_mask}};
  headers.common.method = request_.method;
  headers.common.tid = std::uint32_t{first_tid_ + sent_ - 1};
  headers.common.attribute_id = static_cast<std::uint16_t>(request_.attribute);
  mad::Datagram datagram = to_;
  static_cast<void>(encode_headers(headers, datagram.mad));
  std::copy(request_.record.begin(), request_.record.end(), datagram.mad.begin() + kDataOffset);
  return datagram;
}

}  // namespace fpgacm::sa
