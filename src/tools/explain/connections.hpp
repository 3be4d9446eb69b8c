// Hands each message to its connection, and holds connections against each other.
#pragma once

#include <array>
#include <cstddef>
#include <unordered_set>

#include "tools/explain/connection.hpp"
#include "tools/explain/matching.hpp"

namespace fpgacm::trace {

/// Each `on_` function returns the story that took the message, or null.
class Connections {
 public:
  /// Data flows of no known connection that are remembered.
  static constexpr std::size_t kMaxStrangers = 4096;

  explicit Connections(Cases& cases) : cases_(cases) {}

  Story* on_req(const Message& message);
  /// A CM message that starts with two communication IDs.
  Story* on_message(const Message& message);
  /// Of an RC, UC or XRC packet.
  Match owner_of_data(const Message& message);

 private:
  void check_reuse(Connection& connection, const Message& message, Role role, Guid ca);
  void excuse_earlier_attempt(const mad::Req& req);
  void check_unknown_service(Connection& connection);
  void index_reply(Connection& connection, const Message& message);
  Connection& join_midway(const Message& message, Role from);
  Match owner_of_stranger(const Message& message);

  Cases& cases_;
  std::unordered_set<Key, KeyHash> strangers_;
  std::array<Key, Cases::kRecent> recent_strangers_{};  ///< By QPN, to save hashing.
  bool has_seen_any_ = false;
};

}  // namespace fpgacm::trace
