// The asking end of QP 0, which works before any port is Active or has a LID.
#pragma once

#include <memory>
#include <optional>
#include <string>

#include <fpgacm/error.hpp>

#include "judge/finding.hpp"
#include "judge/smp.hpp"
#include "mad/timing.hpp"

namespace fpgacm::port {

struct HeardSmp {
  judge::Smp smp;
  judge::Findings frame_faults;  ///< Its lengths and CRCs, where we see them.
};

/// SMPs go in and come out as they are on our own link.
class SmpPort {
 public:
  virtual ~SmpPort() = default;

  /// Its answer is awaited for `patience`.
  virtual Result<> send(const judge::Smp& request, Duration patience) = 0;
  /// Empty once that time is up. A signal ends it with kCancelled.
  virtual Result<std::optional<HeardSmp>> receive() = 0;

  /// The board is at the other end of our link, and we see all that it sends.
  [[nodiscard]] virtual bool is_cable() const = 0;
  [[nodiscard]] virtual std::uint8_t number() const = 0;
  /// Zero if we have none.
  [[nodiscard]] virtual Lid lid() const = 0;
};

}  // namespace fpgacm::port
