// A stream whose sender waits for credits: nothing is lost, however long the reader takes.
#pragma once

#include <deque>

#include "stream/receiver.hpp"

namespace fpgacm::data {

class CreditedReceiver final : public StreamReceiver {
 public:
  CreditedReceiver(Endpoint& endpoint, Bytes ring, RingShape shape,
                   std::optional<std::uint64_t> size)
      : StreamReceiver(endpoint, ring, shape, size) {}

  Result<> take(const Completion& completion) override;
  Result<std::optional<Piece>> lend() override;
  bool give_back(std::uint64_t number) override;
  Result<> send_credit() override;

  [[nodiscard]] std::size_t waiting() const override { return arrived() - lent_; }
  [[nodiscard]] std::size_t slots_in_use() const override { return held_.size(); }
  [[nodiscard]] bool runs_free() const override { return false; }

 private:
  struct Held {
    std::uint64_t offset = 0;
    std::uint32_t length = 0;
    bool given_back = false;
  };

  Result<> take_chunk(const Completion& completion);
  Result<> take_end(const Completion& completion);
  [[nodiscard]] std::uint64_t arrived() const { return freed_ + held_.size(); }

  // Counts of chunks: credited_ <= freed_ <= lent_ <= arrived().
  std::uint64_t credited_ = 0;
  std::uint64_t freed_ = 0;
  std::uint64_t lent_ = 0;
  std::deque<Held> held_;  ///< From chunk `freed_` on.
  unsigned credits_in_flight_ = 0;
  std::uint64_t received_ = 0;
  std::uint32_t crc_ = 0;
};

}  // namespace fpgacm::data
