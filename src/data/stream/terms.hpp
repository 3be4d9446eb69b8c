// What the two records of a stream's handshake settle: docs/wire-formats.md specifies them.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>

#include <fpgacm/error.hpp>
#include <fpgacm/qp_attributes.hpp>

namespace fpgacm::data {

/// How a ring's memory is cut up.
struct RingShape {
  std::size_t slot_size = 0;  ///< The longest chunk.
  std::size_t slots = 0;

  /// With a `slot_size` of 0, it chooses one.
  static Result<RingShape> of(std::size_t ring_size, std::size_t slot_size, bool free_running);
  [[nodiscard]] std::size_t size() const { return slot_size * slots; }
};

struct StreamTerms {
  /// From the private data of the REP that answers an offer of that ring.
  static Result<StreamTerms> read(Bytes reply, RingShape offered, QpType type);

  RingShape shape;  ///< As the sender cuts the ring.
  std::optional<std::uint64_t> size;
  bool is_reliable = true;
  bool runs_free = false;
  bool is_packed = false;
  bool may_have_crc = false;
  bool has_frames = false;
  bool has_reports = false;
  bool answers_probes = false;
  bool lands_in_order = true;  ///< Our side's: a WRITE's bytes show in memory from first to last.
};

/// The sender has broken the stream's rules.
Error stream_violation(std::string cause);

}  // namespace fpgacm::data
