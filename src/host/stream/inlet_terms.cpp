#include "host/stream/inlet_terms.hpp"

#include <algorithm>

#include "host/stream/incoming.hpp"
#include "text/format.hpp"

namespace fpgacm::host {
namespace {

constexpr std::size_t kUsualInletSlot = 64 << 10;
constexpr std::size_t kLargestInletSlot = std::size_t{1} << 30U;
constexpr std::size_t kMostInletSlots = 1 << 20;

Duration limit_of(std::optional<Milliseconds> span) { return span ? duration_of(*span) : kNever; }

Result<data::RingShape> shape_of(const InletOptions& inlet, const ReceiveOptions& receive) {
  constexpr std::size_t kLeastUsualSlots = 8;
  const std::size_t size = receive.memory.empty() ? receive.ring_size : receive.memory.size();
  data::RingShape shape{receive.slot_size, inlet.slots};
  if (shape.slot_size == 0) shape.slot_size = inlet.page_size.value_or(0);
  if (shape.slot_size == 0 && size > 0 && shape.slots > 0) shape.slot_size = size / shape.slots;
  // Plain WRITEs know no slots, so all of the ring is theirs.
  if (shape.slot_size == 0 && size > 0 && inlet.layout == Layout::kWrites)
    return data::RingShape{size, 1};
  if (shape.slot_size == 0)
    shape.slot_size =
        size > 0 ? std::clamp<std::size_t>(size / 2, 1, kUsualInletSlot) : kUsualInletSlot;
  if (shape.slots == 0) {
    shape.slots = size > 0 ? size / shape.slot_size
                           : std::max(kDefaultRingSize / shape.slot_size, kLeastUsualSlots);
  }
  if (shape.slot_size > kLargestInletSlot || shape.slots > kMostInletSlots) {
    return text::invalid_argument(
        fmt::format("a ring has at most {} slots, of at most 1 GiB, and not {} of {} bytes",
                    kMostInletSlots, shape.slots, shape.slot_size));
  }
  if (shape.slots > 0 && (size == 0 || shape.size() <= size)) return shape;
  return text::invalid_argument(fmt::format(
      "a ring of {} bytes cannot hold {} of {} bytes", size,
      shape.slots > 1 ? fmt::format("{} slots", shape.slots) : "a slot", shape.slot_size));
}

Result<> check_meaning(const InletOptions& inlet, const ReceiveOptions& receive) {
  const ConnectOptions& connect = receive.connect;
  if (receive.reconnect) {
    return text::invalid_argument(
        "a board with no CM cannot be reconnected: nothing shows that it has rebooted");
  }
  if (receive.free_running || !connect.private_data.empty())
    return text::invalid_argument(
        "a board with no CM cannot be asked to run free, or be sent private data");
  if (connect.qp.ack_timeout)
    return text::invalid_argument(
        "a board with no CM is sent only ACKs, so there is no ACK timeout");
  if (receive.dma_buf >= 0 || connect.qp.queue_pair || connect.qp.verbs_qp != nullptr ||
      connect.qp.handshake_only || connect.qp_type == QpType::kXrc) {
    return text::invalid_argument(
        "an inlet makes its own RC or UC queue pair, with a ring in plain memory");
  }
  if (inlet.layout > Layout::kWrites || !connect.qp.psn.value_or(Psn{}).fits())
    return text::invalid_argument("the layout is unknown, or the PSN has more than 24 bits");
  if (inlet.layout != Layout::kSlots && (inlet.page_size || inlet.slot_bits > 0))
    return text::invalid_argument("a page size and slot bits are only for the layout slots");
  if (inlet.page_size == 0 || inlet.slot_bits > 32)
    return text::invalid_argument("a page has at least a byte, and immediate data has 32 bits");
  if (std::min(limit_of(inlet.silence), limit_of(connect.qp.liveness)) < Milliseconds{1})
    return text::invalid_argument("a limit on silence must be at least 1 ms");
  return check_max_bytes(receive);
}

/// An adapter shows only completions.
Result<> check_for_adapter(const data::InletTerms& terms, const InletOptions& inlet,
                           const ReceiveOptions& receive) {
  const auto unless_on_udp = [](std::string cause, std::string_view instead) {
    return text::error(ErrorCode::kInvalidArgument, std::move(cause),
                       text::advice("{}, or use {}", instead, OptionId::kTransportUdp));
  };
  if (inlet.rkey)
    return unless_on_udp("an adapter chooses its own R_Key", "Give the board that one");
  if (terms.layout == Layout::kSlots && terms.shape.slots < 2)
    return unless_on_udp("an adapter needs two slots: one to read, and one to fill", "Give more");
  const bool waits_for_news =
      std::min(terms.silence, terms.liveness) != kNever || (receive.max_bytes && !receive.duration);
  if (terms.layout == Layout::kWrites && waits_for_news) {
    return unless_on_udp(
        "an adapter tells of no plain WRITE, so neither silence nor a count of bytes can end the "
        "stream",
        "Give a duration");
  }
  return {};
}

}  // namespace

Result<data::InletTerms> inlet_terms(const InletOptions& inlet, const ReceiveOptions& receive,
                                     bool sees_packets) {
  if (auto sensible = check_meaning(inlet, receive); !sensible) return sensible.error();
  const Result<data::RingShape> shape = shape_of(inlet, receive);
  if (!shape) return shape.error();
  if (inlet.page_size > shape->slot_size) {
    return text::invalid_argument(fmt::format("a page of {} bytes does not fit a slot of {}",
                                              *inlet.page_size, shape->slot_size));
  }
  if (inlet.address > UINT64_MAX - shape->size())
    return text::invalid_argument("the ring would end beyond the last address");
  const ConnectOptions& connect = receive.connect;
  const data::InletTerms terms{inlet.layout,
                               *shape,
                               receive.slot_size > 0 || inlet.page_size,
                               inlet.page_size,
                               inlet.slot_bits,
                               connect.qp_type == QpType::kRc,
                               sees_packets,
                               limit_of(inlet.silence),
                               limit_of(connect.qp.liveness),
                               duration_of(connect.qp.liveness.value_or(connect.timeout))};
  if (auto fits = sees_packets ? Result<>{} : check_for_adapter(terms, inlet, receive); !fits)
    return fits.error();
  return terms;
}

}  // namespace fpgacm::host
