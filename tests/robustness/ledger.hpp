// The simulation's judge.
#pragma once

#include <cstdint>
#include <map>
#include <stdexcept>
#include <tuple>

#include <fpgacm/qp_attributes.hpp>

#include "robustness/simulation.hpp"

namespace fpgacm::test {

inline void require(bool holds, const char* rule) {
  if (!holds) throw std::runtime_error(rule);
}

// What each side of every connection believes, under a key that holds only if their QPs agree.
class Ledger {
 public:
  /// A stream that is destroyed has `kLeft`: it never learns whether its DREQ arrived.
  enum class Belief : std::uint8_t { kOpening, kOpen, kClosed, kLeft, kGaveUp };

  void note(const QpAttributes& qp, Belief belief) {
    Side& side = sides_[key_of(qp, qp.role)];
    side.belief = belief;
    side.was_open |= belief == Belief::kOpen;
    gave_up_ += belief == Belief::kGaveUp ? 1 : 0;
  }
  [[nodiscard]] std::uint64_t gave_up() const { return gave_up_; }

  // The CM has no keep-alive, so one side stays open if the other rebooted, or gave up and said so.
  void check_agreement(SimulationTotals& totals) const {
    for (const auto& [key, side] : sides_) {
      require(side.belief != Belief::kOpening, "a handshake never ended");
      if (!side.was_open) continue;
      Key other = key;
      std::get<Role>(other) = std::get<Role>(key) == Role::kActive ? Role::kPassive : Role::kActive;
      const auto found = sides_.find(other);
      require(found != sides_.end(), "the two sides' QP parameters differ");
      if (side.belief != Belief::kOpen) continue;
      require(found->second.belief != Belief::kClosed,
              "one side closed in good order, and the other is open");
      ++totals.compared;
    }
  }

 private:
  using Key = std::tuple<Role, Qpn, Qpn, Psn, Psn, Mtu, int, int>;
  struct Side {
    Belief belief = Belief::kOpening;
    bool was_open = false;
  };

  static Key key_of(const QpAttributes& qp, Role role) {
    if (role == Role::kActive) {
      return {role,      qp.qp_num,   qp.dest_qp_num,   qp.rq_psn,
              qp.sq_psn, qp.path.mtu, qp.max_rd_atomic, qp.max_dest_rd_atomic};
    }
    return {role,        qp.dest_qp_num,        qp.qp_num,       qp.sq_psn, qp.rq_psn,
            qp.path.mtu, qp.max_dest_rd_atomic, qp.max_rd_atomic};
  }

  std::map<Key, Side> sides_;
  std::uint64_t gave_up_ = 0;
};
using Belief = Ledger::Belief;

}  // namespace fpgacm::test
