// The host model's queue pair, for one connection. It takes a stream into its ring, if it has one,
// and otherwise SENDs.
#pragma once

#include <deque>
#include <memory>
#include <optional>
#include <vector>

#include "data/qp/soft/engine_endpoint.hpp"
#include "data/qp/tick_clock.hpp"
#include "data/stream/receiver.hpp"
#include "hdl/model.hpp"

namespace fpgacm::hdl {

class HostData {
 public:
  static constexpr std::size_t kLongestMessage = 65536;
  static constexpr std::uint32_t kMessages = 8;  ///< Under way in each direction.

  static Result<std::unique_ptr<HostData>> create(const Settings& settings, Time now);
  HostData(const Settings& settings, data::Depths depths, Time now);

  /// For the REQ's private data. Empty with no ring.
  [[nodiscard]] const Buffer& record() const { return record_; }
  Result<> start(const QpAttributes& qp, Bytes reply, Time now);
  Result<> send(Buffer message);
  void take(const mad::Packet& packet) { endpoint_.engine().handle(packet); }

  /// Adds what has come to `received`, while that has room.
  Result<> service(Time now, std::deque<Buffer>& received);
  std::optional<mad::Packet> poll_transmit() { return endpoint_.engine().poll_transmit(); }
  [[nodiscard]] bool stream_has_ended() const;

 private:
  Result<> post_buffers(std::uint32_t receives);
  Result<> complete(const Completion& completion, std::deque<Buffer>& received);
  Result<> read_stream(Time now, std::deque<Buffer>& received);
  Result<> post_sends();

  data::EngineEndpoint endpoint_;
  data::TickClock clock_;
  data::RingShape shape_;
  Buffer record_;
  std::unique_ptr<data::StreamReceiver> stream_;
  std::shared_ptr<data::Ring> ring_;
  std::vector<Completion> batch_;
  MutableBytes inbox_;
  MutableBytes outbox_;
  std::deque<Buffer> unsent_;
  std::uint64_t posted_ = 0;
  std::uint64_t completed_ = 0;
  bool is_running_ = false;
};

}  // namespace fpgacm::hdl
