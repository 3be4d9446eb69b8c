#include "sim/board/streams.hpp"

#include <algorithm>
#include <bit>
#include <utility>

namespace fpgacm::board {
namespace {

Pin if_there(const Circuit& circuit, const std::string& name) {
  return circuit.has(name) ? circuit[name] : Pin{};
}

}  // namespace

StreamPins::StreamPins(const Circuit& circuit, const std::string& prefix)
    : data(circuit[prefix + "_tdata"]),
      keep(if_there(circuit, prefix + "_tkeep")),
      user(if_there(circuit, prefix + "_tuser")),
      last(circuit[prefix + "_tlast"]),
      valid(circuit[prefix + "_tvalid"]),
      ready(circuit[prefix + "_tready"]) {}

void StreamIn::drive(bool pauses) {
  if (is_offering_) return;
  is_offering_ = !frames.empty() && !pauses;
  pins_.valid.set(is_offering_ ? 1 : 0);
  if (!is_offering_) return;
  const Bytes left = Bytes{frames.front().bytes}.subspan(offset_);
  const std::size_t size = std::min(left.size(), pins_.data.bytes.size());
  std::ranges::copy(left.first(size), pins_.data.bytes.begin());
  if (!pins_.keep.bytes.empty()) pins_.keep.set(~std::uint64_t{0} >> (64 - size));
  if (!pins_.user.bytes.empty()) pins_.user.set(frames.front().user);
  pins_.last.set(size == left.size() ? 1 : 0);
}

void StreamIn::sample() {
  if (!pins_.moves()) return;
  is_offering_ = false;
  offset_ = pins_.last ? 0 : offset_ + pins_.data.bytes.size();
  if (pins_.last) frames.pop_front();
}

void StreamIn::clear() {
  frames.clear();
  offset_ = 0;
  is_offering_ = false;
  pins_.valid.set(0);
}

void StreamOut::sample() {
  gaps += !partial_.empty() && !pins_.valid ? 1 : 0;
  if (!pins_.moves()) return;
  ++beats;
  const int size = pins_.keep.bytes.empty() ? 1 : std::popcount(pins_.keep.get());
  partial_.insert(partial_.end(), pins_.data.bytes.begin(), pins_.data.bytes.begin() + size);
  if (!pins_.last) return;
  frames.push_back({std::exchange(partial_, {}), pins_.user.bytes.empty() ? 0 : pins_.user.get()});
}

void StreamOut::clear() {
  frames.clear();
  partial_.clear();
}

}  // namespace fpgacm::board
