// What a peer's requests show of why its data is not being taken.
#pragma once

#include <cstddef>
#include <optional>

#include "fpga_ref/data/queue_pair.hpp"
#include "judge/finding.hpp"

namespace fpgacm::data {

class StallSigns {
 public:
  void note(const mad::Packet& request);
  /// `longest` is the most that a message can hold. A finding whose count is 0 is only a guess.
  [[nodiscard]] std::optional<judge::Finding> read(const QpAttributes& qp,
                                                   const ref::QueuePair& engine,
                                                   std::size_t longest) const;

 private:
  [[nodiscard]] std::optional<judge::Finding> black_hole(std::size_t mtu, std::size_t longest,
                                                         const ref::DataCounters& count) const;

  std::optional<Psn> first_psn_;
  std::size_t largest_ = 0;
  bool has_seen_tail_ = false;  ///< The last of several packets, so a full one went before it.
};

}  // namespace fpgacm::data
