#include "qp/soft/engine_endpoint.hpp"

#include <algorithm>
#include <functional>

#include "qp/srq.hpp"
#include "text/format.hpp"

namespace fpgacm::data {
namespace {

constexpr std::uint64_t kPageSize = 4096;

/// A whole window fits a UDP socket's default receive buffer.
std::uint16_t window_for(Mtu mtu) { return mtu == Mtu::k4096 ? 16 : 32; }

Error queue_full(const char* queue, std::uint32_t depth) {
  return {ErrorCode::kExhausted, fmt::format("the {} queue is full, at {} entries", queue, depth),
          "Poll for completions, or ask for a deeper queue"};
}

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
  const ref::DataConfig config{.tick_ns = kEngineTick.count(),
                               .window = window_for(attributes.path.mtu)};
  if (engine_.start(attributes, config)) return {};
  return text::invalid_argument("the queue pair has been used before", "Make a new one");
}

Result<Memory> EngineEndpoint::allocate(std::size_t size, Access access) {
  // Unlike a vector, calloc reports failure and leaves large blocks untouched until they are used.
  std::unique_ptr<void, Free> block{std::calloc(std::max<std::size_t>(size, 1), 1)};
  if (!block) {
    return Error{ErrorCode::kExhausted, fmt::format("there is no memory for {} bytes", size),
                 "Ask for a smaller buffer"};
  }
  // The address is made up, so that a peer learns nothing of this process's layout.
  const ref::Region region{.bytes = {static_cast<std::uint8_t*>(block.get()), size},
                           .address = (std::uint64_t{random_.next()} + 1) * kPageSize,
                           .rkey = random_.next(),
                           .access = access};
  blocks_.push_back(std::move(block));
  regions_.push_back(region);
  engine_.lend_regions(regions_);
  return Memory{region.bytes, {region.address, region.rkey, size}};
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
  if (works_.empty()) {
    works_.resize(depths_.send);
    engine_.lend_works(works_);
  }
  switch (engine_.post(work)) {
    case ref::Posted::kYes: break;
    case ref::Posted::kFull: return queue_full("send", depths_.send);
    case ref::Posted::kNotStarted:
      return text::invalid_argument("the queue pair is not connected yet");
    case ref::Posted::kTooLong:
      return text::invalid_argument("a message holds at most 2 GiB", "Split it");
    case ref::Posted::kNoReads:
      return Error{ErrorCode::kUnsupported, "this connection allows no RDMA READ",
                   "Use RC, with an initiator depth and peer's responder resources of at least 1"};
    case ref::Posted::kXrcTarget: return target_cannot_send();
  }
  return {};
}

}  // namespace fpgacm::data
