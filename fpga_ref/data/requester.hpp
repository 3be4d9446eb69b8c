// The half of a queue pair that sends requests and repeats them until they are answered.
#pragma once

#include <cstdint>
#include <optional>
#include <span>

#include "fpga_ref/data/rules.hpp"
#include "fpga_ref/data/window.hpp"
#include "mad/ring.hpp"

namespace fpgacm::ref {

class DataRequester {
 public:
  explicit DataRequester(Context& context) : context_(context) {}

  void lend(std::span<Work> storage) { works_ = Ring<Work>{storage}; }
  void start();
  bool post(const Work& work) { return works_.push(work); }

  /// Takes an acknowledgement or a READ response.
  void handle(const mad::Packet& packet);
  void tick(Ticks elapsed);
  std::optional<mad::Packet> poll_transmit();
  [[nodiscard]] Ticks ticks_until_due() const;
  [[nodiscard]] std::optional<Completion::Status> failure() const { return failure_; }

  // Work completes in this order. Ask for one kind only when the kinds before it have run out.
  std::optional<Completion> poll_success();
  std::optional<Completion> poll_failure();
  std::optional<Completion> poll_flushed();

 private:
  /// A PSN, and which packet of which work has it. A READ has one for each response.
  struct Cursor {
    Psn psn;
    std::uint32_t work = 0;
    std::uint32_t packet = 0;
  };

  void on_acknowledge(const mad::Packet& packet);
  void on_rnr(unsigned timer_code);
  void on_read_response(const mad::Packet& packet);
  bool acknowledge_before(Psn psn);
  void acknowledge_one();
  void on_read_gap();
  void resend_if_due();
  void go_back();
  void restart_timers();
  void fail(Completion::Status status);

  mad::Packet next_segment();
  mad::Packet next_read();
  void advance(Cursor& cursor, std::uint32_t count) const;
  [[nodiscard]] std::uint32_t rest_of_read(const Cursor& cursor) const;
  [[nodiscard]] bool is_read(const Cursor& cursor) const;
  [[nodiscard]] bool may_send() const;
  [[nodiscard]] bool outstanding() const { return oldest_.psn != fresh_; }

  Context& context_;
  Ring<Work> works_;  ///< Those ahead of `oldest_.work` are done, and wait to be polled.
  Cursor oldest_;     ///< The first that is not acknowledged.
  Cursor next_;       ///< The next to send.
  Psn fresh_;         ///< The first that was never sent.
  std::optional<Completion::Status> failure_;  ///< Of the work that was the oldest then.
  bool failure_was_polled_ = false;
  Window window_{context_.config};
  std::uint32_t allowed_ = 1;  ///< In flight. After a silence it climbs from 1 back to the window.
  std::uint8_t reads_ = 0;     ///< Requests between `oldest_` and `next_`.

  // Since the last progress.
  std::uint8_t retries_ = 0;
  std::uint8_t rnr_retries_ = 0;
  std::uint8_t naks_ = 0;
  bool went_back_ = false;

  Ticks timeout_ = 0;  ///< The queue pair's; `kNeverDue` for none.
  Ticks least_patience_ = 0;
  Ticks patience_ = 0;  ///< The silence that brings an early resend.
  Ticks until_timeout_ = 0;
  Ticks until_resend_ = 0;
  Ticks until_ready_ = 0;  ///< After an RNR NAK.
};

}  // namespace fpgacm::ref
