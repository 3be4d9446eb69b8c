// A stream whose sender never waits. It may write over a slot at any time, even with no completion
// to say so. But a WRITE starts at the slot's header, so a chunk whose header still has its number
// has not been touched. That is checked when the chunk is lent, and again when it is given back.
//
// No adapter promises that the header shows first: PCIe may reorder its writes, within a short
// window. There a chunk is given up as soon as the sender has reached the slots just ahead of it.
#pragma once

#include <vector>

#include "data/stream/ring.hpp"

namespace fpgacm::data {

class FreeRing final : public Ring {
 public:
  FreeRing(Bytes memory, const StreamTerms& terms);

  Result<> take_chunk(std::uint32_t number, std::uint32_t length) override;
  Result<> take_report(const mad::ChunkHeader& report) override;
  Result<> take_end(std::optional<std::uint32_t> crc) override;
  bool publish(bool is_last) override;
  [[nodiscard]] bool is_filling() const override;

  [[nodiscard]] bool has_piece() const override;
  Result<std::optional<Piece>> lend() override;
  [[nodiscard]] std::uint64_t waiting() const override;
  [[nodiscard]] Result<std::optional<std::uint32_t>> check_end() const override;

  bool give_back(std::uint64_t loan) override;
  [[nodiscard]] bool is_intact(std::uint64_t loan) const override;

 private:
  struct Arrival {
    std::atomic<std::uint64_t> number;
    std::atomic<std::uint32_t> length;  ///< With the header.
  };

  bool advance_to(std::uint32_t number);
  Result<> take_late_chunk(std::uint32_t number);
  [[nodiscard]] std::uint64_t slots_waiting() const;
  Result<std::optional<Piece>> lend_oldest();
  Result<std::optional<Piece>> lend_at(std::uint64_t offset, Bytes bytes, std::uint64_t number);
  void skip_ahead();
  [[nodiscard]] Bytes slot_of(std::uint64_t number) const;
  [[nodiscard]] std::uint32_t stamp_of(std::uint64_t number) const;
  [[nodiscard]] std::optional<std::uint64_t> offset_of(std::uint64_t number) const;

  const std::uint64_t margin_;  ///< In slots.

  // The worker's.
  std::uint64_t next_number_ = 0;
  bool has_news_ = false;
  /// The late chunks that have come in order, with no new one between them.
  std::uint32_t first_late_ = 0;
  std::uint32_t late_run_ = 0;

  /// The latest, in a ring of their own that the worker overwrites as the sender does the data.
  std::vector<Arrival> arrivals_;
  alignas(kCacheLine) std::atomic<std::uint64_t> arrived_ = 0;
  std::atomic<std::uint64_t> newest_ = 0;  ///< The number of the latest arrival.
  std::atomic<std::uint64_t> reported_offset_ = 0;

  // The reader's.
  alignas(kCacheLine) std::atomic<std::uint64_t> taken_ = 0;  ///< Of the arrivals.
  std::uint64_t lent_offset_ = 0;
  bool was_overrun_ = false;
};

}  // namespace fpgacm::data
