#include "trace/read/source.hpp"

#include <libdeflate.h>

#include <algorithm>

#include "text/format.hpp"

namespace fpgacm::trace {

const Message* Source::next() {
  has_message_ = false;
  while (!has_message_ && !ended_) ended_ = !advance();
  return has_message_ ? &message_ : nullptr;
}

Result<> Source::outcome() const {
  if (input_.failure()) return *input_.failure();
  if (failure_) return *failure_;
  if (snapped_ > 0) {
    return text::invalid_argument(
        fmt::format("a snap length of {} bytes cut {} of its packets too short to decode",
                    snap_length_, snapped_),
        "Capture again with no snap length (tcpdump -s 0): a MAD needs up to 350 bytes");
  }
  if (unknown_type_ && tally_.other == tally_.frames) {
    return text::invalid_argument(
        fmt::format("its link type is {}, which holds no MADs",
                    static_cast<unsigned>(*unknown_type_)),
        "Capture on the Ethernet interface or the RDMA adapter itself, not on IPoIB");
  }
  return {};
}

void Source::yield_frame(LinkType type, Bytes bytes, std::size_t original_size,
                         std::optional<Time> time) {
  if (!is_known(type)) unknown_type_ = type;
  if (time && !origin_) origin_ = time;
  message_.frame = ++tally_.frames;
  message_.time = time ? std::optional{*time - *origin_} : std::nullopt;
  const std::size_t missing = original_size - std::min(original_size, bytes.size());
  const std::optional<Inner> inner = strip_link_layer(type, bytes);
  static constexpr mad::Frame kBlank;
  mad::Frame& frame = message_.wire.emplace(kBlank);
  const auto decoded =
      inner ? mad::decode_frame(inner->link, inner->bytes, frame) : mad::FrameError::kOtherTraffic;
  if (decoded) {
    message_.link = inner->link;
    message_.icrc =
        mad::icrc_is_right(inner->link, frame, libdeflate_crc32) ? Icrc::kOk : Icrc::kBad;
    message_.packet = frame.packet;
    has_message_ = true;
  } else if (decoded.error() == mad::FrameError::kTruncated && missing > 0) {
    message_ = {.frame = message_.frame, .time = message_.time};
    yield_snapped(*inner, bytes.size(), missing);
  } else {
    ++(decoded.error() == mad::FrameError::kOtherTraffic ? tally_.other : tally_.malformed);
  }
}

// A data packet is of use if its headers are whole, and a MAD if only its ICRC is missing.
void Source::yield_snapped(const Inner& inner, std::size_t captured, std::size_t missing) {
  padded_.assign(inner.bytes.begin(), inner.bytes.end());
  padded_.resize(padded_.size() + std::min(missing, mad::kMaxFrameSize));
  const auto frame = mad::decode_frame(inner.link, padded_);
  if (frame) {
    const Bytes payload = frame->packet.payload;
    const std::size_t needed =
        payload.data() - padded_.data() + (mad::is_management(frame->packet) ? payload.size() : 0);
    message_.link = inner.link;
    message_.packet = frame->packet;
    has_message_ = needed <= inner.bytes.size();
  }
  if (has_message_) return;
  ++snapped_;
  snap_length_ = captured;
}

void Source::yield_message(const Message& message) {
  message_ = message;
  ++tally_.frames;
  if (message_.frame == 0) message_.frame = tally_.frames;
  has_message_ = true;
}

void Source::skip_frame() {
  ++tally_.frames;
  ++tally_.other;
}

bool Source::fail(std::string cause, std::string next_step) {
  failure_ = text::invalid_argument(std::move(cause), std::move(next_step));
  return false;
}

bool Source::fail_cut() {
  return fail(fmt::format("it is cut short at byte {}, after {} whole frames",
                          input_.offset() + input_.peek(0).size(), tally_.frames),
              "Stop the capture before you copy its file");
}

}  // namespace fpgacm::trace
