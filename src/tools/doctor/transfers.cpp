#include "tools/doctor/transfers.hpp"

#include <algorithm>
#include <chrono>
#include <vector>

#include <fpgacm/pattern.hpp>
#include <fpgacm/stream.hpp>

#include "os/sleep.hpp"
#include "text/format.hpp"

namespace fpgacm::doctor {
namespace {

constexpr Duration kSendingTime = std::chrono::milliseconds{300};
// With the sender's buffers, it fits the 8 MiB that an ordinary user may lock.
constexpr std::size_t kRingSize = std::size_t{2} << 20U;
constexpr std::size_t kLongestWrite = std::size_t{64} << 10U;
constexpr std::size_t kXrcMessageSize = std::size_t{16} << 10U;
constexpr std::uint32_t kSrqs = 2;
constexpr std::size_t kDatagramsAtOnce = 8;

// Counts what has been sent and what has come back.
class Tally {
 public:
  explicit Tally(Mtu mtu) : mtu_(mtu) {}

  void fill(MutableBytes out) {
    fill_pattern(sent_, out);
    sent_ += out.size();
  }

  Result<> verify(Bytes bytes) {
    if (const auto fault = find_pattern_fault(verified_, bytes)) {
      const std::uint64_t offset = verified_ + *fault;
      return Error{ErrorCode::kProtocol,
                   fmt::format("byte {} came as {:#04x}, and was sent as {:#04x}", offset,
                               bytes[*fault], pattern_byte(offset))};
    }
    verified_ += bytes.size();
    end_ = os::steady_now();
    return {};
  }

  [[nodiscard]] std::uint64_t on_the_way() const { return sent_ - verified_; }
  /// However slow the machine, it sends at least `least` bytes.
  [[nodiscard]] bool has_sent_enough(std::uint64_t least) const {
    return sent_ >= least && os::steady_now() - start_ >= kSendingTime;
  }
  [[nodiscard]] Result<Transfer> result() const {
    if (verified_ == sent_) return Transfer{verified_, end_ - start_, mtu_};
    return Error{ErrorCode::kIncomplete, fmt::format("{} bytes came of {}", verified_, sent_)};
  }

 private:
  Mtu mtu_;
  std::uint64_t sent_ = 0;
  std::uint64_t verified_ = 0;
  Time start_ = os::steady_now();
  Time end_ = start_;
};

// Linux carries UC and XRC only in the IB port space.
ServiceId service_for(const Loopback& loopback, QpType type) {
  return ip_service(type == QpType::kRc ? PortSpace::kTcp : PortSpace::kIb, loopback.port);
}

Result<> verify_next_chunk(Stream& stream, Tally& tally, Milliseconds timeout) {
  const auto chunk = stream.next(timeout);
  if (!chunk) return chunk.error();
  if (chunk->gaps().empty()) return tally.verify(chunk->bytes());
  const Gap& gap = chunk->gaps().front();
  return Error{ErrorCode::kIncomplete, fmt::format("the stream has a gap of {} bytes at {}: {}",
                                                   gap.length, gap.offset, to_string(gap.cause))};
}

// It goes round the ring at least once.
Result<Transfer> pump(const Loopback& loopback, StreamWriter& writer, Stream& stream) {
  std::vector<std::uint8_t> block(std::min(kLongestWrite, loopback.window / 2));
  Tally tally{stream.info()->qp.path.mtu};
  while (!tally.has_sent_enough(kRingSize + loopback.window) && !stream.ended()) {
    const bool has_room = tally.on_the_way() + block.size() <= loopback.window;
    if (has_room) tally.fill(block);
    const Result<> step = has_room ? writer.write(block, loopback.timeout)
                                   : verify_next_chunk(stream, tally, loopback.timeout);
    if (!step) return step.error();
  }
  if (const auto finished = writer.finish(loopback.timeout); !finished) return finished.error();
  while (!stream.ended()) {
    if (const auto step = verify_next_chunk(stream, tally, loopback.timeout); !step)
      return step.error();
  }
  return tally.result();
}

Result<Transfer> transfer_stream(const Loopback& loopback, QpType type) {
  Host& host = loopback.host;
  const ServiceId service = service_for(loopback, type);
  if (const auto listening = host.listen(service); !listening) return listening.error();
  auto stream = host.start_receive(loopback.address,
                                   {.service = service,
                                    .connect = {.qp_type = type, .timeout = loopback.timeout},
                                    .ring_size = kRingSize,
                                    .slot_size = kLongestWrite});
  if (!stream) return stream.error();
  auto writer = host.send({}, loopback.timeout);
  if (!writer && writer.error().code != ErrorCode::kTimedOut) return writer.error();
  // If no request came, the side that connects knows why.
  if (const auto up = stream->wait_connected(loopback.timeout); !up) return up.error();
  if (!writer) return writer.error();
  return pump(loopback, *writer, *stream);
}

Result<> send_xrc_message(const Loopback& loopback, QueuePair& initiator, MutableBytes out,
                          QueuePair& target, MutableBytes in, Srqn srq, Tally& tally) {
  tally.fill(out);
  if (auto posted = target.post_receive(srq, 0, in); !posted) return posted;
  if (auto posted = initiator.post({.local = out, .remote_srq = srq}); !posted) return posted;
  if (const auto sent = initiator.wait(loopback.timeout); !sent) return sent.error();
  const auto received = target.wait(loopback.timeout);
  if (!received) return received.error();
  if (received->srq == srq)
    return tally.verify(in.first(std::min<std::size_t>(received->length, in.size())));
  return Error{ErrorCode::kProtocol,
               fmt::format("a message for SRQ {} came to SRQ {}", srq, received->srq)};
}

Result<Transfer> pump(const Loopback& loopback, QueuePair& initiator, QueuePair& target, Mtu mtu) {
  const auto out = initiator.allocate(kXrcMessageSize);
  if (!out) return out.error();
  const auto in = target.allocate(kXrcMessageSize);
  if (!in) return in.error();
  const std::vector<Srqn> srqs = target.srqs();
  Tally tally{mtu};
  while (!tally.has_sent_enough(kSrqs * kXrcMessageSize)) {
    for (const Srqn srq : srqs) {
      const auto sent =
          send_xrc_message(loopback, initiator, out->bytes, target, in->bytes, srq, tally);
      if (!sent) return sent.error();
    }
  }
  return tally.result();
}

Result<Transfer> transfer_xrc(const Loopback& loopback) {
  Host& host = loopback.host;
  const ServiceId service = service_for(loopback, QpType::kXrc);
  if (const auto listening = host.listen(service); !listening) return listening.error();
  auto initiator = host.create_qp({.type = QpType::kXrc});
  if (!initiator) return initiator.error();
  auto target = host.create_qp({.type = QpType::kXrc, .role = Role::kPassive, .srqs = kSrqs});
  if (!target) return target.error();
  auto link = host.start_connect(
      loopback.address, service,
      {.qp_type = QpType::kXrc, .qp = {.queue_pair = *initiator}, .timeout = loopback.timeout});
  if (!link) return link.error();
  const auto accepted = host.accept({.qp = {.queue_pair = *target}}, loopback.timeout);
  if (!accepted && accepted.error().code != ErrorCode::kTimedOut) return accepted.error();
  if (const auto up = link->wait_established(loopback.timeout); !up) return up.error();
  if (!accepted) return accepted.error();
  return pump(loopback, *initiator, *target, link->info().qp.path.mtu);
}

Result<Transfer> transfer_datagrams(const Loopback& loopback) {
  Host& host = loopback.host;
  const ServiceId service = ip_service(PortSpace::kUdp, loopback.port);
  if (const auto serving = host.serve_datagrams(service); !serving) return serving.error();
  const auto found = host.lookup(loopback.address, service, {.timeout = loopback.timeout});
  if (!found) return found.error();
  std::vector<std::uint8_t> message(mtu_bytes(found->address.path.mtu));
  Tally tally{found->address.path.mtu};
  while (!tally.has_sent_enough(message.size())) {
    for (std::size_t i = 0; i < kDatagramsAtOnce; ++i) {
      tally.fill(message);
      if (const auto sent = host.send_to(found->address, message); !sent) return sent.error();
    }
    for (std::size_t i = 0; i < kDatagramsAtOnce; ++i) {
      const auto datagram = host.receive_from(loopback.timeout);
      const Result<> right = datagram ? tally.verify(datagram->bytes) : datagram.error();
      if (!right) return right.error();
    }
  }
  return tally.result();
}

}  // namespace

Result<Transfer> transfer(const Loopback& loopback, QpKind kind) {
  if (kind == QpKind::kXrc) return transfer_xrc(loopback);
  if (kind == QpKind::kUd) return transfer_datagrams(loopback);
  return transfer_stream(loopback, kind == QpKind::kRc ? QpType::kRc : QpType::kUc);
}

}  // namespace fpgacm::doctor
