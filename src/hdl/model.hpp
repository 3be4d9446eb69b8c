// What stands behind one SystemVerilog module, from the end of a reset to the start of the next.
#pragma once

#include <cstddef>
#include <cstdint>
#include <deque>
#include <memory>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include <fpgacm/error.hpp>
#include <fpgacm/qp_attributes.hpp>

#include "hdl/recorder.hpp"
#include "hdl/wire.hpp"
#include "mad/timing.hpp"

namespace fpgacm::hdl {

/// The module's parameters, which hold the defaults. Each module has only some of them.
struct Settings {
  Framing framing = Framing::kRoceV2;
  std::uint64_t seed = 0;
  Guid ca_guid;
  ServiceId service;  ///< Zero for the well-known ones.
  Mtu mtu = Mtu::k4096;
  Gid address;
  Gid peer_address;
  Lid lid;
  Lid peer_lid;
  std::uint64_t mac = 0;
  std::uint64_t peer_mac = 0;
  Buffer private_data;
  std::size_t slots = 0;
  QpType qp_type = QpType::kRc;
  Qpn qpn;
  std::uint8_t cm_timeout = 0;
  std::uint8_t cm_retries = 0;
  Duration answer_time{};
  std::size_t ring_size = 0;
  std::string pcap;
  std::shared_ptr<Recorder> recorder;  ///< Of that file, once it is open.

  [[nodiscard]] std::vector<ServiceId> services() const;
  // For a host.
  [[nodiscard]] ServiceId service_to_ask() const;
  [[nodiscard]] Path host_path() const;
};

/// As `event_t` in the package.
struct Event {
  enum class Kind : std::uint8_t { kNone, kOpened, kEstablished, kClosed, kRejected, kTimedOut };

  Kind kind = Kind::kNone;
  std::size_t slot = 0;
  RejectReason reason{};
  QpAttributes qp;
  Buffer private_data;
};

/// By their names in `event_t`, but for the two halves of `dgid`.
std::vector<std::pair<std::string_view, std::uint64_t>> values_of(const Event& event);

/// What waits for the simulation to take it.
struct Outputs {
  /// Of each queue.
  static constexpr std::size_t kLimit = 256;

  std::deque<Buffer> frames;
  std::deque<Event> events;
  std::deque<std::string> notes;
  std::deque<Buffer> received;  ///< A host's: messages, or a stream's chunks.
};

class Model {
 public:
  explicit Model(const Settings& settings)
      : wire_(settings.framing, settings.mac, settings.peer_mac), recorder_(settings.recorder) {}
  Model(const Model&) = delete;
  Model& operator=(const Model&) = delete;
  virtual ~Model() = default;

  /// Once a clock cycle, ahead of that cycle's other calls.
  void set_time(Time now) { advance(time_ = now); }
  /// Records a frame, and passes it to `receive` or `observe`.
  void put(Bytes frame, bool observed);

  virtual void advance(Time now) = 0;
  /// A frame on the module's input. For a scoreboard, that is one on its way to the design.
  virtual void receive(Bytes frame);
  /// For a scoreboard: a frame that the design sent.
  virtual void observe(Bytes /*frame*/) {}
  virtual void connect() {}
  virtual void send(const Buffer& /*message*/) {}
  virtual void disconnect(std::size_t /*slot*/) {}
  /// For a scoreboard: how many of the design's messages have passed.
  [[nodiscard]] virtual std::uint32_t checked() const { return 0; }

  Outputs& outputs() { return outputs_; }

 protected:
  virtual void take(const mad::Packet& packet) = 0;
  /// Then its headers vary as Linux's do, so that a design cannot come to rely on them.
  [[nodiscard]] virtual bool is_host() const { return false; }

  void emit(const mad::Packet& packet);
  void raise(Event event);
  void note(std::string text);
  Wire& wire() { return wire_; }

 private:
  void record(Bytes frame, bool is_from_host);

  Wire wire_;
  std::shared_ptr<Recorder> recorder_;
  Time time_{};
  Outputs outputs_;
  std::uint16_t serial_ = 0x4000;
};

using Made = Result<std::unique_ptr<Model>>;

Made make_device(const Settings& settings);
Made make_host(const Settings& settings);
/// Its notes are the first fault that it finds, and those that begin "note: ", which are none.
Made make_scoreboard(const Settings& settings);
Made make_bridge(const Settings& settings);

}  // namespace fpgacm::hdl
