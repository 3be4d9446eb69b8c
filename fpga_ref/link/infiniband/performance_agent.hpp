// The performance management agent (PMA): counts a port's frames, for `perfquery`.
#pragma once

#include <cstddef>
#include <cstdint>

#include "mad/performance.hpp"

namespace fpgacm::ref {

class PerformanceAgent {
 public:
  /// Puts the attribute in the MAD's data, after a Set has cleared it. Returns the status.
  std::uint16_t serve(const mad::Header& header, mad::Mad& request);

  // A frame's size is in bytes, with or without its VCRC.
  void count_sent(std::size_t size);
  void count_received(std::size_t size);
  /// For the port to count in. The traffic counts of this one are not used.
  mad::PortCounters& errors() { return errors_; }

 private:
  std::uint16_t serve_counters(bool clear, MutableBytes data);
  std::uint16_t serve_extended(bool clear, MutableBytes data);
  void clear_errors(unsigned select);
  void clear_traffic(unsigned select);

  mad::PortCounters errors_;
  mad::ExtendedCounters traffic_;
};

}  // namespace fpgacm::ref
