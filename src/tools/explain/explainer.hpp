// Turns a trace into stories: one for each connection, queue pair, lookup and failed SA query.
#pragma once

#include <utility>

#include "tools/explain/connections.hpp"
#include "tools/explain/queue_pairs.hpp"
#include "tools/explain/sweeps.hpp"

namespace fpgacm::trace {

class Explainer {
 public:
  /// `sink` gets each story once: soon after it closes, or from `finish`.
  explicit Explainer(Cases::Sink sink) : cases_(std::move(sink)) {}
  Explainer(const Explainer&) = delete;
  Explainer& operator=(const Explainer&) = delete;

  void feed(const Message& seen);
  void glimpse(const Glimpse& seen) {
    cases_.neighbours.glimpse(seen);
    cases_.link_events.glimpse(seen);
  }
  void finish() {
    sweeps_.finish([this](Story& story) { cases_.report(story); });
    cases_.finish();
  }

  [[nodiscard]] const LinkEvents& link_events() const { return cases_.link_events; }
  /// Stories that are held in memory.
  [[nodiscard]] std::size_t held() const { return cases_.size(); }

 private:
  Story* follow_mad(const Message& message);
  void follow_connected(const Message& message);
  Story& follow_unconnected(const Message& message);
  judge::Fate check_headers(Story& story, const Message& message);
  void check_mad_qp(Story& story, const Message& message);

  bool other_qps_in_use_ = false;  ///< A redirect or a sender has named a QP other than 1.
  Cases cases_;
  Connections connections_{cases_};
  QueuePairs queue_pairs_{cases_};
  Sweeps sweeps_;
};

}  // namespace fpgacm::trace
