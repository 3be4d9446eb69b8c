// A Host's data workers, and the path that they have to each peer that streams.
#pragma once

#include <atomic>
#include <cstdint>
#include <deque>
#include <map>
#include <memory>
#include <mutex>
#include <vector>

#include <fpgacm/host.hpp>

#include "data/worker/worker.hpp"
#include "mad/random.hpp"

namespace fpgacm::host {

/// Every function but `wake_control` needs the Host's lock.
class Workers {
 public:
  static Result<> check(const HostOptions& options);

  /// The options and the transport must outlive it. No thread starts until a path is opened.
  Workers(const HostOptions& options, port::Transport& transport, std::uint64_t seed)
      : options_(options), transport_(transport), random_(seed) {}

  /// Null if the transport's data cannot be parted from its control. Streams from one peer share a
  /// path, since the kernel may merge their packets.
  Result<std::shared_ptr<data::DataPath>> open_path(const Peer& peer);
  /// Once for each path that `open_path` gave.
  void close_path(const Peer& peer);
  /// Adds what the paths' own ports have dropped.
  [[nodiscard]] port::Drops with_their_drops(port::Drops drops) const;

  /// For a worker: has the Host served.
  void wake_control();
  /// Answers `wake_control`, and gives the migrations of the paths' queue pairs since the last
  /// call.
  std::vector<data::AdapterEvent> take_news();
  /// Negative until there is a worker.
  [[nodiscard]] int descriptor() const { return workers_.empty() ? -1 : waker_.descriptor(); }

 private:
  struct Entry {
    std::shared_ptr<data::DataPath> path;
    data::Worker* worker = nullptr;
    Qpn block;
    std::size_t streams = 0;
  };

  Result<Entry> make_path();
  Result<data::Worker*> least_busy_worker();
  Qpn free_block();
  void pass_on(const data::AdapterEvent& event);

  const HostOptions& options_;
  port::Transport& transport_;
  mad::Random random_;
  os::Waker waker_;
  std::atomic<bool> is_woken_ = false;
  std::mutex events_mutex_;
  std::vector<data::AdapterEvent> events_;
  std::map<Peer, Entry> paths_;
  port::Drops closed_drops_;
  std::deque<Qpn> closed_blocks_;
  std::vector<std::unique_ptr<data::Worker>> workers_;  // Last, so that their threads end first.
};

}  // namespace fpgacm::host
