// Queue pairs that were set up by hand, or before the trace began. No message says which two belong
// together, so a response is given to the requests whose PSN it names.
#pragma once

#include <cstddef>
#include <deque>
#include <map>
#include <optional>

#include "tools/explain/cases.hpp"
#include "tools/trace/flows/flow.hpp"

namespace fpgacm::trace {

/// One queue pair's requests and the responses to them; or responses whose requests are unknown.
class QueuePair final : public Case {
 public:
  void on_packet(const Message& message, judge::Fate fate, std::size_t window);
  void conclude(const Cases& cases) override;

 private:
  friend class QueuePairs;

  void check_partition(const Message& message);
  [[nodiscard]] std::optional<Finding> misdirected_answer() const;

  Flow flow_;
  Address requester_;
  Address responder_;
  std::optional<Qpn> qpn_;        ///< The responder's. Empty if there are only responses.
  std::optional<Qpn> reply_qpn_;  ///< Where the responses go.
  std::optional<Qpn> own_qpn_;    ///< Where they should, by the traffic in the other direction.
  PKey pkey_;
  bool is_guess_ = false;  ///< Its responses may be another's.
};

class QueuePairs {
 public:
  /// Of those between two ports, the latest so many are tried for a response.
  static constexpr std::size_t kMostTried = 1024;

  explicit QueuePairs(Cases& cases) : cases_(cases) {}

  /// Of an RC, UC or XRC packet that belongs to no connection.
  QueuePair& owner_of(const Message& message);

 private:
  using Ends = std::pair<Address, Address>;  ///< The requester's and the responder's.

  QueuePair& owner_of_request(const Message& message);
  QueuePair* later_session(const Message& message, const QueuePair& paired);
  QueuePair* best_fit(const Message& message, const QueuePair* paired);
  void pair(QueuePair& owner, Qpn reply_qpn);
  QueuePair& owner_of_strays(const Message& message);
  QueuePair& open(const Message& message, Role from);

  Cases& cases_;
  std::map<Ends, std::deque<Qpn>> known_;
  std::uint64_t last_opened_in_ = 0;  ///< A frame.
};

}  // namespace fpgacm::trace
