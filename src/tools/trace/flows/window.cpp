#include "tools/trace/flows/window.hpp"

#include <algorithm>
#include <utility>

#include "tools/trace/digest.hpp"

namespace fpgacm::trace {
namespace {

// The two ends of a payload tell messages apart nearly as well as all of it.
std::uint32_t digest_of(const mad::Packet& packet) {
  constexpr std::size_t kEnough = 64;
  const bool has_immediate = mad::extensions_of(packet.bth.opcode).immediate;
  const std::size_t size = std::min(packet.payload.size(), kEnough);
  const std::uint64_t ends =
      digest(1, packet.payload.first(size)) + digest(2, packet.payload.last(size));
  return static_cast<std::uint32_t>(ends) ^ (has_immediate ? packet.immediate.data : 0);
}

}  // namespace

Sent::Sent(const Message& message, Position at)
    : position(at),
      frame(message.frame),
      last_sent(message.time.value_or(Time{})),
      target(message.lacks_headers ? mad::Reth{} : target_of(message.packet)),
      size(static_cast<std::uint32_t>(data_size(message.packet))),
      digest(digest_of(message.packet)),
      opcode(message.packet.bth.opcode),
      wants_answer(message.packet.bth.acknowledge_request || fetches()),
      lacks_target(message.lacks_headers) {}

bool Sent::has_headers_of(const Sent& other) const {
  return opcode == other.opcode && size == other.size && target.rkey == other.target.rkey &&
         target.virtual_address == other.target.virtual_address &&
         target.dma_length == other.target.dma_length;
}

bool Sent::resumes(const Sent& read) const {
  if (verb() != Verb::kRead || read.verb() != Verb::kRead) return false;
  if (lacks_target || read.lacks_target) return true;
  const std::uint64_t offset = target.virtual_address - read.target.virtual_address;
  return target.rkey == read.target.rkey && offset < read.target.dma_length &&
         (offset == 0) == (position == read.position);
}

std::string outstanding(const Sent& sent) {
  return judge::counted(sent.depth, sent.verb() == Verb::kRead ? "READ" : "atomic") +
         (sent.depth == 1 ? " is" : " are");
}

std::size_t Window::index_from(Position position) const {
  if (sent_.empty() || sent_.back().position < position) return sent_.size();
  return std::ranges::lower_bound(sent_, position, {}, &Sent::position) - sent_.begin();
}

const Sent* Window::at(Position position) const {
  const std::size_t after = index_from(position + 1);
  return after > 0 && position < sent_[after - 1].end() ? &sent_[after - 1] : nullptr;
}

Sent* Window::at(Position position) { return const_cast<Sent*>(std::as_const(*this).at(position)); }

const Sent* Window::from(Position position) const {
  const std::size_t index = index_from(position);
  return index < sent_.size() ? &sent_[index] : nullptr;
}

Sent& Window::add(const Sent& sent, std::size_t limit) {
  while (!sent_.empty() && (answered_ > kAnsweredKept || sent_.size() >= limit)) {
    if (answered_ == 0 && sent_.front().depth > 0) --fetches_;
    sent_.pop_front();
    answered_ -= answered_ > 0 ? 1 : 0;
  }
  const std::size_t index = index_from(sent.position);
  Sent& added =
      index == sent_.size() ? sent_.emplace_back(sent) : *sent_.insert(sent_.begin() + index, sent);
  if (index < answered_) {
    ++answered_;
  } else if (added.fetches()) {
    added.depth = ++fetches_;
  }
  return added;
}

Window::Answered Window::answer(Position end, std::uint64_t frame) {
  Answered found;
  for (; answered_ < sent_.size() && sent_[answered_].end() <= end; ++answered_) {
    Sent& sent = sent_[answered_];
    sent.answered_in = frame;
    found.largest = std::max(found.largest, sent.size);
    if (!sent.was_discarded) found.doubts |= sent.doubts;
    found.has_full_packet = found.has_full_packet || !shape_of(sent.opcode).ends;
    if (sent.depth > 0) {
      --fetches_;
      found.has_fetch = true;
    }
    if (sent.target.dma_length > 0) found.last_with_target = &sent;
  }
  return found;
}

}  // namespace fpgacm::trace
