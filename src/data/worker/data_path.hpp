// The queue pairs to one peer, with a socket or a verbs context that nothing else uses.
//
// A worker has it nearly all the time. The control side borrows it to make, connect or stop a queue
// pair, and the worker never waits for that: it goes on with its other paths. So a slow call for
// one board, such as registering its ring, costs no other board a byte.
#pragma once

#include <atomic>
#include <functional>
#include <memory>
#include <mutex>
#include <optional>
#include <vector>

#include "data/qp/endpoint.hpp"
#include "data/stream/chunk_receiver.hpp"
#include "os/doorbell.hpp"
#include "os/waker.hpp"
#include "port/transport.hpp"

namespace fpgacm::data {

class DataPath : public std::enable_shared_from_this<DataPath> {
 public:
  /// A stream that runs on the path. All of it must last until `detach`.
  struct Attachment {
    ChunkReceiver* receiver = nullptr;
    os::Doorbell* reader = nullptr;
    std::function<void()> on_outcome;  ///< Called once, by whoever has the path.
  };

  /// For std::unique_lock: the control side's hold.
  void lock();
  void unlock();

  /// `port` is null on verbs. `worker` wakes the thread that calls `step`. Whoever has the path
  /// calls `on_event`.
  DataPath(std::unique_ptr<port::Transport> port, std::unique_ptr<Adapter> adapter,
           std::shared_ptr<os::Waker> worker, std::function<void(AdapterEvent)> on_event = {});

  // These need the hold.

  [[nodiscard]] Adapter& adapter() const { return *adapter_; }
  [[nodiscard]] port::Transport* port() const { return port_.get(); }
  void attach(Attachment stream) { streams_.push_back(std::move(stream)); }
  void detach(const ChunkReceiver& receiver);
  /// Does the worker's work on all the packets that have come so far.
  void catch_up();

  /// The control side's view of one of the adapter's queue pairs: each call takes the hold.
  std::shared_ptr<Endpoint> share(std::shared_ptr<Endpoint> endpoint);

  /// For a reader that has run out of chunks: the sender may be waiting to hear of that.
  void hasten_credits();

  // The worker's.

  [[nodiscard]] const std::vector<int>& descriptors() const { return descriptors_; }
  /// Takes one batch, and gives the time of the next step. Empty if the control side has the path,
  /// which then wakes the worker when it lets go.
  std::optional<Time> step(Time now, bool is_readable);

 private:
  Time take_batch(Time now, bool is_readable);
  void receive_batch();
  Time step(Attachment& stream, Time now);

  std::unique_ptr<port::Transport> port_;
  std::unique_ptr<Adapter> adapter_;
  std::shared_ptr<os::Waker> worker_;
  std::function<void(AdapterEvent)> on_event_;
  std::vector<int> descriptors_;
  std::vector<Attachment> streams_;
  std::atomic<bool> sender_is_short_ = false;

  std::recursive_mutex mutex_;
  std::atomic<unsigned> holders_ =
      0;  ///< Counts those who wait too, or a busy worker would starve them.
};

}  // namespace fpgacm::data
