#include "host/control/transfer.hpp"

#include <algorithm>

namespace fpgacm::host {

Result<> Transfer::read(std::uint64_t address, MutableBytes out) {
  out_ = out;
  progress_ = {
      .is_read = true, .address = address, .size = out.size(), .per_request = window_.longest_read};
  return post();
}

Result<> Transfer::write(std::uint64_t address, Bytes bytes) {
  bytes_ = bytes;
  progress_ = {.address = address, .size = bytes.size(), .per_request = Window::kLongestRequest};
  return bytes.empty() ? post_next() : post();
}

MutableBytes Transfer::slot_at(std::size_t offset) const {
  const std::size_t size = progress_.per_request;
  return staging_.subspan(offset / size % kDepth * size, std::min(size, progress_.size - offset));
}

Result<> Transfer::post() {
  while (outstanding_ < kDepth && progress_.posted < progress_.size) {
    if (auto posted = post_next(); !posted) return posted;
  }
  return {};
}

Result<> Transfer::post_next() {
  const std::size_t offset = progress_.posted;
  const MutableBytes slot = slot_at(offset);
  if (!progress_.is_read) std::ranges::copy(bytes_.subspan(offset, slot.size()), slot.begin());
  auto posted =
      endpoint_.post({.op = progress_.is_read ? Work::Op::kRead : Work::Op::kWrite,
                      .local = slot,
                      .remote_address = window_.buffer.address + progress_.address + offset,
                      .rkey = window_.buffer.rkey});
  if (!posted) return posted;
  progress_.posted += slot.size();
  ++outstanding_;
  return {};
}

bool Transfer::poll() {
  bool any = false;
  while (outstanding_ > 0 && !progress_.failure) {
    const std::optional<Completion> completion = endpoint_.poll();
    if (!completion) break;
    any = true;
    if (completion->status != Completion::Status::kSuccess) {
      progress_.failure = completion->status;
      break;
    }
    const MutableBytes slot = slot_at(progress_.done);
    if (progress_.is_read) std::ranges::copy(slot, out_.subspan(progress_.done).begin());
    progress_.done += slot.size();
    --outstanding_;
  }
  return any;
}

}  // namespace fpgacm::host
