// A stream whose sender never waits. It may write over a slot at any time, even with no completion
// to say so. But a WRITE starts at the slot's header, so a chunk whose header still has its number
// has not been touched. That is checked when the chunk is lent, and again when it is given back.
#pragma once

#include <deque>
#include <utility>

#include "stream/receiver.hpp"

namespace fpgacm::data {

class FreeReceiver final : public StreamReceiver {
 public:
  FreeReceiver(Endpoint& endpoint, Bytes ring, RingShape shape, std::optional<std::uint64_t> size)
      : StreamReceiver(endpoint, ring, shape, size) {}

  Result<> take(const Completion& completion) override;
  Result<std::optional<Piece>> lend() override;
  bool give_back(std::uint64_t number) override { return is_intact(number); }

  [[nodiscard]] std::size_t waiting() const override { return waiting_.size(); }
  [[nodiscard]] std::size_t slots_in_use() const override { return waiting_.size(); }
  [[nodiscard]] bool runs_free() const override { return true; }
  bool take_overrun() override { return std::exchange(overrun_, false); }

 private:
  struct Waiting {
    std::uint64_t number = 0;
    std::uint32_t length = 0;  ///< With the header.
  };

  Result<> take_end(std::uint64_t number);
  void skip_ahead();
  [[nodiscard]] std::uint32_t stamp_of(std::uint64_t number) const;
  [[nodiscard]] bool is_intact(std::uint64_t number) const;
  [[nodiscard]] bool is_overwritten(std::uint64_t number) const;
  [[nodiscard]] std::optional<std::uint64_t> offset_of(std::uint64_t number) const;

  std::deque<Waiting> waiting_;
  std::uint64_t next_number_ = 0;
  std::uint64_t lent_until_ = 0;  ///< An offset.
  bool overrun_ = false;
};

}  // namespace fpgacm::data
