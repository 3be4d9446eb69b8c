// Queue pairs on which nothing will be posted, so that they need no depth.
#pragma once

#include <deque>
#include <utility>

#include <fpgacm/host.hpp>

namespace fpgacm::cli {

class IdleQps {
 public:
  /// The spare that has rested longest, so that its late packets have died out; or a new one.
  Result<QueuePair> take(Host& host, QpType type) {
    while (!spares_.empty()) {
      QueuePair spare = std::move(spares_.front());
      spares_.pop_front();
      if (spare.reset()) return spare;
    }
    return host.create_qp({.type = type, .send_depth = 0, .receive_depth = 0});
  }

  /// Takes the queue pair of a connection that has closed. All must be of one type.
  void keep(const Connection& closed) {
    if (auto qp = closed.queue_pair()) spares_.push_back(std::move(*qp));
  }
  [[nodiscard]] bool has_spares() const { return !spares_.empty(); }

 private:
  std::deque<QueuePair> spares_;
};

}  // namespace fpgacm::cli
