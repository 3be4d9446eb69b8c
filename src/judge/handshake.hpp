// The one judge of a connection's or a lookup's CM messages. `explain`, `check`, `replay` and the
// scoreboard each give it what they see, so they cannot disagree.
#pragma once

#include <cstdint>
#include <optional>

#include "judge/finding.hpp"
#include "mad/cm_messages.hpp"
#include "mad/header.hpp"
#include "mad/roles.hpp"

namespace fpgacm::judge {

class Handshake {
 public:
  /// Takes each message of either side, in order, and adds what is wrong with it to `found`.
  void take(const mad::Mad& mad, Role from, std::uint64_t frame, Findings& found);
  /// Takes a message whose sender is not on trial.
  void hear(const mad::Mad& mad, Role from);
  /// Data has flowed, which stands for the RTU.
  void confirm() { is_confirmed_ = true; }

 private:
  void take_req(const mad::Mad& mad, std::uint64_t frame, Findings& found);
  void take_rep(const mad::Mad& mad, std::uint64_t frame, Findings& found);
  void take_dreq(const mad::Mad& mad, Role from, std::uint64_t frame, Findings& found);
  void take_sidr_req(const mad::Mad& mad, std::uint64_t frame, Findings& found);
  void take_sidr_rep(const mad::Mad& mad, std::uint64_t frame, Findings& found) const;
  void take_later(const mad::Mad& mad, Role from, std::uint64_t frame, Findings& found);

  std::optional<mad::Req> req_;
  std::optional<mad::Mad> rep_;      ///< The first.
  std::optional<ServiceId> sought_;  ///< By a SIDR_REQ.
  ByRole<std::optional<CommId>> id_;
  // The TIDs that answers must have.
  std::optional<std::uint64_t> request_tid_;
  std::optional<std::uint64_t> lap_tid_;
  ByRole<std::optional<std::uint64_t>> dreq_tid_;
  bool is_confirmed_ = false;
};

}  // namespace fpgacm::judge
