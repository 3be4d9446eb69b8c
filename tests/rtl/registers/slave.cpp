#include "rtl/registers/slave.hpp"

#include <utility>

namespace fpgacm::board {

void Slave::step() {
  answer(b_);
  answer(r_);
  rdata_.set(r_.valid ? last_read_ : 0xdead'dead);
  for (Request* request : {&aw_, &w_, &ar_}) take(*request);
  if (aw_.taken && w_.taken) {
    EXPECT_FALSE(b_.owed) << "a second write, ahead of the first one's answer";
    EXPECT_EQ(wstrb_.get(), 0xfU);
    if (memory) (*memory)[*aw_.taken] = *w_.taken;
    b_.owed =
        log.emplace_back(Access{true, *std::exchange(aw_.taken, {}), *std::exchange(w_.taken, {})});
  }
  if (ar_.taken) {
    EXPECT_FALSE(r_.owed) << "a second read, ahead of the first one's answer";
    last_read_ = memory ? (*memory)[*ar_.taken] : word_at(log.size());
    r_.owed = log.emplace_back(Access{false, *std::exchange(ar_.taken, {}), last_read_});
  }
}

void Slave::take(Request& request) {
  std::optional<std::uint32_t> offer;
  if (request.valid) offer = static_cast<std::uint32_t>(request.value.get());
  if (request.offered && offer != request.offered) ADD_FAILURE() << "an offer did not hold";
  const bool is_ready = !request.taken && !takes_nothing && (waits == 0 || !dice_.chance(waits));
  request.ready.bytes[0] = is_ready ? 1 : 0;
  request.offered = is_ready ? std::nullopt : offer;
  if (is_ready) request.taken = offer;
}

void Slave::answer(Response& response) {
  if (response.owed && !answers_nothing && !dice_.chance(waits)) response.is_offered = true;
  response.valid.bytes[0] = response.is_offered ? 1 : 0;
  if (!response.is_offered) return;
  // SLVERR for a write, and DECERR for a read.
  response.code.set(response.owed->address != errs_at ? 0 : response.owed->is_write ? 2 : 3);
  if (!response.ready) return;
  response.owed.reset();
  response.is_offered = false;
}

}  // namespace fpgacm::board
