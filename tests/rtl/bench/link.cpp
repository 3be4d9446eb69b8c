#include "rtl/bench/link.hpp"

#include <algorithm>
#include <bit>
#include <utility>

namespace fpgacm::board::bench {

Link::Link(const Circuit& circuit, const Board& board, const Scenario& scenario)
    : rx_(circuit, "rx"),
      tx_(circuit, "tx"),
      period_(board.period),
      byte_time_(board.byte_time),
      delay_(scenario.round_trip / 2),
      random_(scenario.seed) {}

bool Link::loses() {
  const bool is_lost = random_.next() < loss * 0x1p32;
  lost += is_lost ? 1 : 0;
  return is_lost;
}

void Link::drive(Ps now) {
  tx_.ready.bytes[0] = tx_free_ <= now + 2 * period_ ? 1 : 0;
  rx_.valid.bytes[0] = 0;
  if (to_board_.empty()) return;
  const Flight& flight = to_board_.front();
  const std::size_t size = std::min(flight.bytes.size() - rx_offset_, rx_.data.bytes.size());
  const std::size_t end = rx_offset_ + size;
  if (now < flight.arrival + byte_time_ * static_cast<std::int64_t>(end)) return;

  const bool is_last = end == flight.bytes.size();
  std::copy_n(&flight.bytes[rx_offset_], size, rx_.data.bytes.begin());
  rx_.keep.set(~std::uint64_t{0} >> (64 - size));
  rx_.last.set(is_last ? 1 : 0);
  rx_.user.set(is_last && flight.is_bad ? 1 : 0);
  rx_.valid.set(1);
  rx_offset_ = is_last ? 0 : end;
  if (is_last) to_board_.pop_front();
}

void Link::sample(Ps now) {
  require(static_cast<bool>(rx_.ready), "rx_tready fell");
  require(tx_.valid || leaving_.empty(), "tx_tvalid fell inside a frame");
  if (!tx_.moves()) return;
  const int size = std::popcount(tx_.keep.get());
  if (leaving_.empty()) tx_free_ = std::max(tx_free_, now);
  tx_free_ += byte_time_ * size;
  leaving_.insert(leaving_.end(), tx_.data.bytes.begin(), tx_.data.bytes.begin() + size);
  if (!tx_.last) return;

  require(leaving_.size() >= kLeastFrame, "a frame was not padded");
  tx_free_ += byte_time_ * kWireOverhead;
  if (!loses()) to_host_.push_back({tx_free_ + delay_, leaving_});
  leaving_.clear();
}

void Link::send_to_board(Ps now, Buffer frame) {
  frame.resize(std::max(frame.size(), kLeastFrame));
  const Ps start = std::max(rx_free_, now);
  rx_free_ = start + byte_time_ * (std::ssize(frame) + kWireOverhead);
  // Half of the lost frames vanish, and the MAC passes the others on with its flag.
  const bool is_bad = loses();
  if (is_bad && random_.next() % 2 == 0) return;
  if (is_bad) frame[random_.next() % frame.size()] ^= 1U;
  to_board_.push_back({start + delay_, std::move(frame), is_bad});
}

std::optional<Buffer> Link::take_at_host(Ps now) {
  if (to_host_.empty() || to_host_.front().arrival > now) return std::nullopt;
  Buffer frame = std::move(to_host_.front().bytes);
  to_host_.pop_front();
  return frame;
}

}  // namespace fpgacm::board::bench
