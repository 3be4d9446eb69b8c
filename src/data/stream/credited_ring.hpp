// A stream whose sender waits for credits: nothing is lost, however long the reader takes.
// The worker passes on only each chunk's length, and never touches the data.
#pragma once

#include "data/stream/loan_queue.hpp"
#include "data/stream/ring.hpp"

namespace fpgacm::data {

class CreditedRing final : public Ring {
 public:
  CreditedRing(Bytes memory, const StreamTerms& terms) : Ring(memory, terms) {}

  Result<> take_chunk(std::uint32_t number, std::uint32_t length) override;
  Result<> take_report(const mad::ChunkHeader& report) override;
  Result<> take_end(std::optional<std::uint32_t> crc) override;
  bool publish(bool is_last) override;
  std::optional<std::uint32_t> next_credit() override;
  std::vector<std::uint32_t> last_credits() override;
  [[nodiscard]] bool awaits_reader() const override;
  [[nodiscard]] bool sender_is_short() const override;
  [[nodiscard]] bool is_filling() const override;

  [[nodiscard]] bool has_piece() const override;
  Result<std::optional<Piece>> lend() override;
  [[nodiscard]] std::uint64_t waiting() const override;
  [[nodiscard]] Result<std::optional<std::uint32_t>> check_end() const override;

  bool give_back(std::uint64_t loan) override;
  [[nodiscard]] bool is_spoilt() const override { return is_spoilt_.load(kRelaxed); }

 private:
  /// Follows the sender round the ring.
  struct Cursor {
    std::uint64_t place = 0;
    std::uint64_t used = 0;  ///< Bytes of the ring, in all its laps.
  };

  void advance(Cursor& cursor, std::uint32_t length) const;
  [[nodiscard]] Error fault_of(std::uint32_t number, std::uint32_t length);
  void push_drop();
  std::uint32_t credit_towards(const Cursor& cursor);
  [[nodiscard]] std::uint64_t room_in_stream() const;

  // The worker's. credited_ <= freed_.used <= arrived_.used.
  Cursor arrived_;
  Cursor freed_;
  std::uint64_t credited_ = 0;
  std::uint32_t next_number_ = 0;
  std::uint64_t arrived_offset_ = 0;
  std::uint64_t dropped_ = 0;  ///< By the source, and not yet in the queue.
  std::optional<std::uint32_t> senders_crc_;

  alignas(kCacheLine) std::atomic<std::uint64_t> published_used_ = 0;
  std::atomic<bool> is_spoilt_ = false;
  LoanQueue queue_;

  // The reader's.
  Cursor lent_;
  std::uint64_t lent_offset_ = 0;
  std::uint32_t crc_ = 0;
};

}  // namespace fpgacm::data
