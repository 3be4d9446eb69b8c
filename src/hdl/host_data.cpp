#include "hdl/host_data.hpp"

#include <algorithm>

#include "data/stream/budget.hpp"
#include "data/stream/record.hpp"
#include "text/format.hpp"

namespace fpgacm::hdl {
namespace {

// Tells our own messages from the stream's credits.
constexpr std::uint64_t kMessageId = 0;

MutableBytes place_in(MutableBytes box, std::uint64_t number) {
  return box.subspan(number % HostData::kMessages * HostData::kLongestMessage,
                     HostData::kLongestMessage);
}

}  // namespace

HostData::HostData(const Settings& settings, data::Depths depths, Time now)
    : endpoint_(settings.qpn, settings.qp_type, depths, settings.seed),
      clock_(data::kEngineTick, now) {}

Result<std::unique_ptr<HostData>> HostData::create(const Settings& settings, Time now) {
  data::RingShape shape;
  data::Depths depths{.send = kMessages, .receive = kMessages, .srqs = 0};
  if (settings.ring_size != 0) {
    const auto chosen = data::RingShape::of(settings.ring_size, 0, settings.qp_type == QpType::kUc);
    if (!chosen) return chosen.error();
    shape = *chosen;
    const data::Depths of_stream = data::stream_depths(shape.size(), {});
    depths.send += of_stream.send;
    depths.receive = of_stream.receive;
  }
  auto made = std::make_unique<HostData>(settings, depths, now);
  made->shape_ = shape;
  if (auto posted = made->post_buffers(depths.receive); !posted) return posted.error();
  return made;
}

Result<> HostData::post_buffers(std::uint32_t receives) {
  const auto boxes = endpoint_.allocate(2 * kLongestMessage * kMessages, Access::kLocal);
  if (!boxes) return boxes.error();
  inbox_ = boxes->bytes.first(boxes->bytes.size() / 2);
  outbox_ = boxes->bytes.last(boxes->bytes.size() / 2);
  if (shape_.slots == 0) {
    Result<> posted;
    for (std::uint64_t id = 0; id < kMessages && posted; ++id)
      posted = endpoint_.post_receive(id, place_in(inbox_, id));
    return posted;
  }
  const auto ring = endpoint_.allocate(shape_.size(), Access::kRemoteWrite);
  if (!ring) return ring.error();
  auto stream = data::StreamReceiver::open(endpoint_, *ring, shape_, receives);
  if (!stream) return stream.error();
  stream_ = std::move(*stream);
  record_ = data::write_record(stream_->offer(endpoint_.type() == QpType::kUc));
  return {};
}

Result<> HostData::start(const QpAttributes& qp, Bytes reply, Time now) {
  if (auto active = endpoint_.activate(qp); !active) return active;
  if (stream_) {
    auto begun = stream_->begin(reply, {}, now);
    if (!begun) return begun.error();
    ring_ = std::move(*begun);
  }
  is_running_ = true;
  return {};
}

Result<> HostData::send(Buffer message) {
  if (message.size() > kLongestMessage)
    return text::invalid_argument(fmt::format("a message holds at most {} bytes", kLongestMessage));
  if (unsent_.size() == Outputs::kLimit) return text::invalid_argument("too many messages wait");
  unsent_.push_back(std::move(message));
  return {};
}

Result<> HostData::post_sends() {
  for (; !unsent_.empty() && posted_ - completed_ < kMessages; unsent_.pop_front()) {
    const MutableBytes place = place_in(outbox_, posted_++).first(unsent_.front().size());
    std::ranges::copy(unsent_.front(), place.begin());
    if (auto posted = endpoint_.post({.id = kMessageId, .local = place}); !posted) return posted;
  }
  return {};
}

Result<> HostData::complete(const Completion& completion, std::deque<Buffer>& received) {
  if (completion.status != Completion::Status::kSuccess)
    return data::completion_error(completion.status);
  if (completion.kind == Completion::Kind::kWork && completion.id == kMessageId) {
    ++completed_;
    return {};
  }
  if (stream_) {
    batch_.push_back(completion);
    return {};
  }
  const MutableBytes place = place_in(inbox_, completion.id);
  if (completion.kind == Completion::Kind::kReceived)
    received.emplace_back(place.begin(), place.begin() + completion.length);
  return endpoint_.post_receive(completion.id, place);
}

Result<> HostData::service(Time now, std::deque<Buffer>& received) {
  endpoint_.engine().tick(clock_.advance(now));
  if (!is_running_) return {};
  while (stream_ || received.size() < Outputs::kLimit) {
    const auto completion = endpoint_.poll();
    if (!completion) break;
    if (auto taken = complete(*completion, received); !taken) return taken;
  }
  if (auto read = stream_ ? read_stream(now, received) : Result<>{}; !read) return read;
  if (const auto fault = endpoint_.fault()) return *fault;
  return post_sends();
}

// It is both the worker and the reader. The second step sends the credit for what was read.
Result<> HostData::read_stream(Time now, std::deque<Buffer>& received) {
  stream_->step(now, batch_);
  batch_.clear();
  while (received.size() < Outputs::kLimit && ring_->has_piece()) {
    const auto piece = ring_->lend();
    if (!piece) return piece.error();
    if (!*piece || (*piece)->bytes.empty()) continue;
    received.emplace_back((*piece)->bytes.begin(), (*piece)->bytes.end());
    ring_->give_back((*piece)->loan);
  }
  stream_->step(now, {});
  if (!stream_has_ended()) return stream_->outcome().value_or(Result<>{});
  const auto crc = ring_->check_end();
  return crc ? Result<>{} : crc.error();
}

bool HostData::stream_has_ended() const { return ring_ && ring_->end() && !ring_->has_piece(); }

}  // namespace fpgacm::hdl
