// Finds the connection that a CM message belongs to, even when the message names it wrongly.
#pragma once

#include <array>

#include "tools/explain/connection.hpp"

namespace fpgacm::trace {

inline constexpr std::array kRoles{Role::kActive, Role::kPassive};

/// A connection is indexed under one of these for each side.
Key id_key(Role role, const Address& owner, CommId id);

/// What a CM message says of where it belongs.
struct Label {
  explicit Label(const Message& message);

  /// For when the addresses and IDs fit either side.
  [[nodiscard]] Role likely_sender(const Connection* connection) const;

  mad::Mad mad;
  mad::CmAttribute attribute;
  CommId local;
  CommId remote;
  Address sender;
  Address receiver;
};

struct Match {
  Connection* connection = nullptr;
  Role from = Role::kActive;
};

Match exact_match(const Cases& cases, const Label& label);
/// Both IDs are there but in each other's place, or one is right, or they are byte-swapped.
Match near_match(const Cases& cases, const Label& label);
/// No ID is of use, but the latest connection between these two waits for just such a message.
Match awaiting_match(const Cases& cases, const Label& label);

/// Of a match that is not exact.
Finding wrong_ids(const Message& message, const Label& label, const Match& match);

}  // namespace fpgacm::trace
