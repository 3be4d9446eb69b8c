#include "data/qp/soft/engine_endpoint.hpp"

#include <algorithm>
#include <functional>
#include <utility>

#include "data/qp/request_tap.hpp"
#include "data/qp/srq.hpp"
#include "text/format.hpp"

namespace fpgacm::data {
namespace {

constexpr std::uint64_t kPageSize = 4096;
constexpr std::size_t kLeastMapped = std::size_t{2} << 20U;
/// The ID of a probe's work: any number that an owner will not hit upon.
constexpr std::uint64_t kProbeId = 0xb7e1'5162'8aed'2a6b;

/// Enough for 800 MB/s over a round trip of 10 ms.
constexpr std::uint32_t kMostBytesInFlight = 8 << 20;

/// The first window fits a UDP socket's default receive buffer.
std::uint16_t window_for(Mtu mtu) { return mtu == Mtu::k4096 ? 16 : 32; }

}  // namespace

EngineEndpoint::EngineEndpoint(Qpn qpn, QpType type, Depths depths, std::uint64_t seed)
    : qpn_(qpn), type_(type), depths_(depths), random_(seed) {
  if (depths.srqs == 0) return;
  receives_.resize(std::size_t{depths.srqs} * depths.receive);
  for (std::uint32_t i = 0; i < depths.srqs; ++i) {
    const auto storage =
        std::span{receives_}.subspan(std::size_t{i} * depths.receive, depths.receive);
    srqs_.emplace_back(storage, Srqn{kFirstSrq.value + i});
  }
  engine_.lend_srqs(srqs_);
}

Result<> EngineEndpoint::activate(const QpAttributes& attributes) {
  if (attributes.type != type_) {
    return text::invalid_argument("the queue pair is of another type than the connection");
  }
  const Role role = srqs_.empty() ? Role::kActive : Role::kPassive;
  if (auto suits = check_xrc_role(role, attributes); !suits) return suits;
  if (!is_valid(attributes.path.mtu)) return text::invalid_argument("the path has no valid MTU");
  const Mtu mtu = attributes.path.mtu;
  const ref::DataConfig config{
      .tick_ns = kEngineTick.count(),
      .window = window_for(mtu),
      .most_window = static_cast<std::uint16_t>(kMostBytesInFlight / mtu_bytes(mtu)),
      .takes_any_size = tap_ != nullptr};
  if (!engine_.start(attributes, config)) return already_used();
  attributes_ = attributes;
  return {};
}

bool EngineEndpoint::take(const mad::Packet& packet) {
  if (tap_ == nullptr || !engine_.is_request_for_us(packet)) return engine_.handle(packet);
  const Psn expected = engine_.expected_psn();
  const RequestTap::Advice advice = tap_->inspect(packet, expected);
  if (advice == RequestTap::Advice::kDrop) return true;
  const std::uint32_t duplicates = engine_.counters().duplicates;
  engine_.set_ready(advice == RequestTap::Advice::kTake);
  engine_.handle(packet);
  tap_->note(packet, engine_.counters().duplicates == duplicates &&
                         engine_.expected_psn() == ref::plus(packet.bth.psn, 1));
  return true;
}

Result<> EngineEndpoint::reset() {
  if (!srqs_.empty()) return target_cannot_reset();
  // The engine cannot be assigned, since its parts refer to each other.
  std::destroy_at(&engine_);
  std::construct_at(&engine_);
  engine_.lend_regions(regions_);
  attributes_ = {};
  works_.clear();
  receives_.clear();
  set_aside_.clear();
  unpolled_works_ = unfinished_works_ = 0;
  return {};
}

Result<Memory> EngineEndpoint::allocate(std::size_t size, Access access) {
  // malloc would keep a large block for itself when the connection has gone.
  os::Mapping pages = size >= kLeastMapped ? os::Mapping{size} : os::Mapping{};
  if (!pages.bytes().empty()) {
    return expose(mappings_.emplace_back(std::move(pages)).bytes(), access, {});
  }
  // Unlike a vector, calloc reports failure and leaves large blocks untouched until they are used.
  std::unique_ptr<void, Free> block{std::calloc(std::max<std::size_t>(size, 1), 1)};
  if (!block) {
    return Error{ErrorCode::kExhausted, fmt::format("there is no memory for {} bytes", size),
                 "Ask for a smaller buffer"};
  }
  const MutableBytes bytes{static_cast<std::uint8_t*>(block.get()), size};
  blocks_.push_back(std::move(block));
  return expose(bytes, access, {});
}

Result<Memory> EngineEndpoint::expose(MutableBytes bytes, Access access, const Exposure& as) {
  // The address is made up, so that a peer learns nothing of this process's layout.
  const ref::Region region{
      .bytes = bytes,
      .address = as.address.value_or((std::uint64_t{random_.next()} + 1) * kPageSize),
      .rkey = as.rkey.value_or(random_.next()),
      .access = access};
  regions_.push_back(region);
  engine_.lend_regions(regions_);
  return Memory{region.bytes, {region.address, region.rkey, bytes.size()}};
}

Result<> EngineEndpoint::check_owned(Bytes bytes) const {
  const auto holds = [&](const ref::Region& region) {
    const std::less_equal<const std::uint8_t*> ordered;
    return ordered(region.bytes.data(), bytes.data()) &&
           ordered(bytes.data() + bytes.size(), region.bytes.data() + region.bytes.size());
  };
  if (bytes.empty() || std::any_of(regions_.begin(), regions_.end(), holds)) return {};
  return text::invalid_argument("the buffer is not in this queue pair's registered memory",
                                "Take it from allocate()");
}

std::vector<Srqn> EngineEndpoint::srqs() const {
  std::vector<Srqn> numbers(srqs_.size());
  std::transform(srqs_.begin(), srqs_.end(), numbers.begin(),
                 std::mem_fn(&ref::ReceiveQueue::number));
  return numbers;
}

Result<> EngineEndpoint::post_receive_at(std::size_t srq, std::uint64_t id, MutableBytes buffer) {
  if (auto owned = check_owned(buffer); !owned) return owned;
  if (srqs_[srq].post(id, buffer)) return {};
  return queue_full("shared receive", depths_.receive);
}

Result<> EngineEndpoint::post_receive(std::uint64_t id, MutableBytes buffer) {
  if (!srqs_.empty()) return post_receive_at(0, id, buffer);
  if (type_ == QpType::kXrc) return initiator_cannot_receive();
  if (auto owned = check_owned(buffer); !owned) return owned;
  if (receives_.empty()) {
    receives_.resize(depths_.receive);
    engine_.lend_receives(receives_);
  }
  if (engine_.post_receive(id, buffer)) return {};
  return queue_full("receive", depths_.receive);
}

Result<> EngineEndpoint::post(const Work& work) {
  if (auto owned = check_owned(work.local); !owned) return owned;
  lend_works();
  switch (unpolled_works_ < depths_.send ? engine_.post(work) : ref::Posted::kFull) {
    case ref::Posted::kYes: break;
    case ref::Posted::kFull: return queue_full("send", depths_.send);
    case ref::Posted::kNotStarted:
      return text::invalid_argument("the queue pair is not connected yet");
    case ref::Posted::kTooLong: return message_too_long();
    case ref::Posted::kNoReads:
      return Error{ErrorCode::kUnsupported, "this connection allows no RDMA READ",
                   "Use RC, with an initiator depth and peer's responder resources of at least 1"};
    case ref::Posted::kXrcTarget: return target_cannot_send();
  }
  ++unpolled_works_;
  ++unfinished_works_;
  return {};
}

void EngineEndpoint::lend_works() {
  if (!works_.empty()) return;
  works_.resize(depths_.send + 1);  // One is for a probe.
  engine_.lend_works(works_);
}

bool EngineEndpoint::post_probe() {
  while (const std::optional<Completion> done = poll_engine()) set_aside_.push_back(*done);
  lend_works();
  if (unfinished_works_ > 0) return false;
  if (engine_.post({.op = Work::Op::kWrite, .id = kProbeId}) != ref::Posted::kYes) return false;
  ++unfinished_works_;
  return true;
}

std::optional<Completion> EngineEndpoint::poll_engine() {
  while (std::optional<Completion> done = engine_.poll_completion()) {
    if (done->kind != Completion::Kind::kWork) return done;
    --unfinished_works_;
    if (done->id != kProbeId) return done;
  }
  return std::nullopt;
}

std::optional<Completion> EngineEndpoint::poll() {
  const std::optional<Completion> done = set_aside_.empty() ? poll_engine() : set_aside_.front();
  if (!set_aside_.empty()) set_aside_.pop_front();
  if (done && done->kind == Completion::Kind::kWork) --unpolled_works_;
  return done;
}

std::optional<Error> EngineEndpoint::fault() const {
  if (const std::optional<Completion::Status> status = engine_.failure())
    return completion_error(*status);
  if (engine_.running()) return std::nullopt;
  // A request that stops the queue pair has no completion of its own to say why.
  if (engine_.counters().access_errors > 0 && type_ != QpType::kUc) {
    return Error{ErrorCode::kProtocol, "the peer asked for memory that it may not reach",
                 "Check its R_Key, address and length"};
  }
  if (engine_.counters().invalid_requests > 0 && type_ != QpType::kUc) {
    return Error{ErrorCode::kProtocol, "the peer sent a request that is invalid or not supported",
                 "Check its MTU, the lengths and order of its packets, and its READ depth"};
  }
  return std::nullopt;
}

}  // namespace fpgacm::data
