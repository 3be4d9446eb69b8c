// Takes what a board that does not speak our stream has sent, and posts nothing but receives.
#pragma once

#include <chrono>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>

#include "data/inlet/queue.hpp"
#include "data/inlet/terms.hpp"
#include "data/qp/endpoint.hpp"
#include "data/stream/chunk_receiver.hpp"

namespace fpgacm::data {

/// What its queue pair needs.
Depths inlet_depths(const InletTerms& terms, const AdapterLimits& limits);

class InletReceiver : public ChunkReceiver {
 public:
  /// Of the packets that came, and never reached the queue pair.
  using CountDrops = std::function<std::uint64_t()>;

  /// Posts the receives. The endpoint is borrowed, and must stop before the receiver goes.
  static Result<std::unique_ptr<InletReceiver>> open(Endpoint& endpoint, const Memory& ring,
                                                     const InletTerms& terms, Depths depths,
                                                     CountDrops port_drops);

  /// The limit on silence runs from here.
  void begin(Time now) { last_sign_at_ = now; }
  bool catch_up(Time now) final;
  [[nodiscard]] Time next_deadline() const final;
  [[nodiscard]] const ReadableRing& ring() const final { return *queue_; }
  [[nodiscard]] const std::shared_ptr<InletQueue>& queue() const { return queue_; }
  /// For when the queue pair has stopped: shows the reader the rest, and gives the outcome.
  Result<> drain(Time now);

  struct Parts {
    Endpoint& endpoint;
    Memory ring;
    InletTerms terms;
    std::uint32_t receives = 0;
    std::shared_ptr<InletQueue> queue;
    CountDrops port_drops;
  };

 protected:
  /// A stop after this long did not cut the board short: it had ended, or given up.
  static constexpr Duration kQuiet = std::chrono::milliseconds{250};

  explicit InletReceiver(const Parts& parts);

  virtual Result<> post_receives() = 0;
  /// False if more waits.
  virtual bool take_completions(Time now) = 0;
  struct Ending {
    bool fell_silent = false;  ///< So what the board has left unfinished is lost.
    Time now{};
  };
  /// Nothing more will come.
  virtual void finish(Ending ending) = 0;

  /// The board's packets do not fit what the user said of it.
  void fail(std::string cause, std::string next_step);

  Endpoint& endpoint_;
  const Memory ring_;
  const InletTerms terms_;
  const std::uint32_t receives_;
  const std::shared_ptr<InletQueue> queue_;
  std::uint64_t signs_ = 0;  ///< Counts whatever comes from the board.

 private:
  [[nodiscard]] Duration longest_silence() const;
  [[nodiscard]] Time silence_deadline() const;
  void watch_link(Time now);

  std::uint64_t signs_seen_ = 0;
  Time last_sign_at_ = kNever;
  bool fell_silent_ = false;
  Time link_deadline_ = kNever;                ///< While our own link is down.
  std::optional<std::uint64_t> signs_at_cut_;  ///< When it last went down.
};

// One for each way to learn what has arrived.

/// Our own data engine shows each packet, so any layout is followed exactly.
std::unique_ptr<InletReceiver> make_packet_receiver(const InletReceiver::Parts& parts);
// An adapter shows only completions.
std::unique_ptr<InletReceiver> make_sends_receiver(const InletReceiver::Parts& parts);
std::unique_ptr<InletReceiver> make_slots_receiver(const InletReceiver::Parts& parts);
std::unique_ptr<InletReceiver> make_snapshot_receiver(const InletReceiver::Parts& parts);

}  // namespace fpgacm::data
