#include "sa/rmpp.hpp"

namespace fpgacm::sa {
namespace {

// A payload's length counts the SA header of every segment.
constexpr std::uint32_t kFullPayload = SaHeader::kSize + kDataSize;

RmppStatus check_form(const RmppHeader& header) {
  if (header.version != kRmppVersion) return RmppStatus::kBadVersion;
  if (header.type != RmppType::kData) return RmppStatus::kBadType;
  if (header.status != RmppStatus::kNormal) return RmppStatus::kIllegalStatus;
  if (header.first != (header.segment == 1)) return RmppStatus::kBadFirst;
  return RmppStatus::kNormal;
}

RmppReceiver::Step abort_with(RmppStatus status) {
  return {.reply = rmpp_control(RmppType::kAbort, status), .aborted = status};
}

}  // namespace

RmppStatus RmppReceiver::check_length(const RmppHeader& header) const {
  if (header.segment > kMaxSegments) return RmppStatus::kSegmentTooLarge;
  const std::uint32_t own = header.last ? header.length_or_window : kFullPayload;
  if (own < SaHeader::kSize || own > kFullPayload) return RmppStatus::kBadLength;
  const std::uint32_t so_far = received_ * kFullPayload + own;
  const bool agrees = header.last ? so_far == announced_ : so_far < announced_;
  return announced_ == 0 || agrees ? RmppStatus::kNormal : RmppStatus::kBadLength;
}

RmppReceiver::Step RmppReceiver::handle(const RmppHeader& header) {
  if (header.type == RmppType::kStop || header.type == RmppType::kAbort) {
    return {.aborted = header.status};
  }
  if (const RmppStatus fault = check_form(header); fault != RmppStatus::kNormal) {
    return abort_with(fault);
  }
  if (header.segment != received_ + 1) {
    if (received_ == 0) return {};
    return {.reply = rmpp_ack(received_, window_end_)};
  }
  if (header.first) announced_ = header.length_or_window;
  if (const RmppStatus fault = check_length(header); fault != RmppStatus::kNormal) {
    return abort_with(fault);
  }
  ++received_;
  if (header.last) {
    return {.accepted = header.length_or_window - SaHeader::kSize,
            .reply = rmpp_ack(received_, window_end_)};
  }
  if (received_ < window_end_) return {.accepted = kDataSize};
  window_end_ += kWindow;
  return {.accepted = kDataSize, .reply = rmpp_ack(received_, window_end_)};
}

std::optional<Bytes> RecordReader::next(Bytes& data) {
  while (!data.empty()) {
    if (position_ == stride_) position_ = 0;
    if (position_ < size_) record_[position_] = data.front();
    data = data.subspan(1);
    if (++position_ == size_) return Bytes{record_}.first(size_);
  }
  return std::nullopt;
}

}  // namespace fpgacm::sa
