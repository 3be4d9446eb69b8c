#include "tools/trace/read/source.hpp"

#include <algorithm>

#include "judge/crc32.hpp"
#include "judge/headers.hpp"
#include "text/format.hpp"
#include "tools/trace/cut.hpp"
#include "tools/trace/digest.hpp"
#include "tools/trace/read/other_traffic.hpp"

namespace fpgacm::trace {
namespace {

// The link header, but not an ERF record's time or a tunnel's sequence number.
std::uint32_t place_of(LinkType type, Bytes frame, const Inner& inner, std::uint32_t interface) {
  const bool cooked = type == LinkType::kSll || type == LinkType::kSll2;
  const Bytes header = cooked ? frame.first(type == LinkType::kSll ? 14 : 20) : inner.ethernet;
  return static_cast<std::uint32_t>(digest(digest(0, interface), header));
}

}  // namespace

Source::Source(Input input, ReadOptions options)
    : input_(std::move(input)), options_(std::move(options)) {
  if (options_.skips_copies) copies_.emplace();
}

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
                         std::optional<Time> time, std::uint32_t interface) {
  if (!is_known(type)) unknown_type_ = type;
  if (time && !origin_) origin_ = time;
  std::optional<Inner> inner = strip_link_layer(type, bytes);
  if (!inner) return skip_frame();
  message_.frame = ++tally_.frames;
  message_.time = time ? std::optional{*time - *origin_} : std::nullopt;
  auto decoded = decode(*inner);
  if (const auto tunnelled = decoded ? std::nullopt : leave_tunnels(*inner)) {
    inner = tunnelled;
    decoded = decode(*inner);
  }
  if (decoded) {
    yield_wire(*inner);
  } else {
    const std::size_t missing = original_size - std::min(original_size, bytes.size());
    take_undecoded(*inner, decoded.error(), bytes.size(),
                   inner->is_cut ? mad::kMaxFrameSize : missing);
  }
  if (!has_message_) return;
  message_.link = inner->link;
  message_.ethernet = inner->ethernet;
  message_.vlan = inner->vlan;
  if (copies_ && copies_->is_copy(message_, place_of(type, bytes, *inner, interface))) {
    ++tally_.copies;
    has_message_ = false;
  }
}

Expected<void, mad::FrameError> Source::decode(const Inner& inner) {
  static constexpr mad::Frame kBlank;
  if (inner.control) return mad::FrameError::kOtherTraffic;
  return mad::decode_frame(inner.link, inner.bytes, message_.wire.emplace(kBlank));
}

void Source::yield_wire(const Inner& inner) {
  const bool right = mad::icrc_is_right(inner.link, *message_.wire, judge::fast_crc32);
  message_.icrc = right ? Icrc::kOk : Icrc::kBad;
  message_.packet = message_.wire->packet;
  message_.lacks_headers = false;
  has_message_ = true;
}

void Source::take_undecoded(const Inner& inner, mad::FrameError error, std::size_t captured,
                            std::size_t missing) {
  if (error == mad::FrameError::kTruncated && missing > 0) {
    message_ = {.frame = message_.frame, .time = message_.time};
    return yield_snapped(inner, captured, missing);
  }
  if (options_.salvages && missing == 0 && !inner.control) {
    message_.wire = judge::salvage(inner.link, inner.bytes, padded_);
    if (message_.wire) return yield_wire(inner);
  }
  if (!options_.salvages && error != mad::FrameError::kOtherTraffic && take_cut(inner)) return;
  ++(error == mad::FrameError::kOtherTraffic ? tally_.other : tally_.malformed);
  if (auto seen = options_.on_other_traffic ? glimpse_of(inner) : std::nullopt) {
    seen->frame = tally_.frames;
    seen->time = message_.time;
    options_.on_other_traffic(*seen);
  }
}

// A mirror port gives the size that it has cut a frame to as the frame's own.
bool Source::take_cut(const Inner& inner) {
  const auto layout = judge::layout_of(inner.link, inner.bytes);
  const std::size_t missing = layout ? shortfall(*layout, inner.bytes) : 0;
  if (missing == 0) return false;
  // One that ends in its ICRC is whole, and its lengths are wrong.
  const auto whole = judge::salvage(inner.link, inner.bytes, padded_);
  if (whole && mad::icrc_is_right(inner.link, *whole, judge::fast_crc32)) return false;
  message_ = {.frame = message_.frame, .time = message_.time};
  has_message_ = decode_cut(inner.link, inner.bytes, missing, padded_, message_);
  ++(has_message_ ? tally_.cut : tally_.too_short);
  return true;
}

void Source::yield_snapped(const Inner& inner, std::size_t captured, std::size_t missing) {
  has_message_ = decode_cut(inner.link, inner.bytes, missing, padded_, message_);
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

bool Source::fail(std::string cause, const text::Advice& next_step) {
  failure_ = text::invalid_argument(std::move(cause), next_step);
  return false;
}

bool Source::fail_cut() {
  return fail(fmt::format("it is cut short at byte {}, after {} whole frames",
                          input_.offset() + input_.peek(0).size(), tally_.frames),
              "Stop the capture before you copy its file");
}

}  // namespace fpgacm::trace
