// An endpoint with registers, its slave, and hosts for them beside the stream's.
#pragma once

#include <deque>
#include <stdexcept>

#include "mad/control.hpp"
#include "rtl/host.hpp"
#include "rtl/registers/slave.hpp"

namespace fpgacm::board {

// As in CMakeLists.txt.
inline constexpr std::uint64_t kWindow = 40000;
inline constexpr std::uint64_t kKey = 0x0123'4567'89ab'cdef;
inline constexpr std::uint64_t kBusTimeout = 500;

/// A packet that owns its payload.
struct Held {
  [[nodiscard]] mad::Packet get() const {
    mad::Packet whole = packet;
    whole.payload = payload;
    return whole;
  }

  mad::Packet packet;
  Buffer payload{};
};

struct Call {
  [[nodiscard]] mad::BufferRecord window() const {
    return mad::decode_at<mad::BufferRecord>(rep.value().private_data);
  }

  mad::Req req;
  std::optional<mad::Rep> rep{};
  std::optional<mad::Rej> rej{};
  std::uint32_t psn = 0;  ///< Of its next request.
  unsigned reps = 0;
  bool lives = true;  ///< It answers each REP with an RTU.
  bool got_dreq = false;
  std::deque<Held> answers{};
};

class Rig {
 public:
  explicit Rig(std::uint64_t seed);

  /// Throws if that takes too long.
  void run_until(const std::function<bool()>& done, std::uint64_t most_cycles = 100'000);
  void run(std::uint64_t cycles);
  /// Until nothing has moved for a while.
  void settle();
  /// So many units of 4.096 us pass, in a few leaps.
  void wait(std::uint64_t units);

  /// Its REQ is not yet sent.
  Call& new_call(Mtu mtu = Mtu::k1024, std::uint64_t key = kKey);
  /// Until the REP or the REJ. True for the first.
  bool knock(Call& call);
  Call& connect(Mtu mtu = Mtu::k1024);
  void hang_up(Call& call);
  mad::Identity identify(ServiceId service = kIdentityIpService);

  /// The packets of one request, which move the call's PSN on.
  static std::vector<Held> write(Call& call, std::uint64_t address, const Buffer& bytes);
  static Held read(Call& call, std::uint64_t address, std::uint32_t size);
  /// As a cable would that brings a byte a cycle, so that the board has room for each frame.
  void send_slowly(const mad::Packet& packet);
  /// Sends it, and gives the first answer.
  Held ask(Call& call, const Held& request);

  template <class Message>
  void send_cm(const Message& message) {
    mad::Datagram datagram;
    EXPECT_TRUE(mad::encode_cm(message, ++tid_, datagram.mad));
    host.send(mad::packet_of(datagram));
  }

  Host host;
  Slave slave;
  std::optional<mad::SidrRep> sidr_rep;
  unsigned strangers_reps = 0;  ///< For no call: so, for the stream's host.

 private:
  void take(const Buffer& bytes);
  void take(const mad::Mad& mad);
  Call* find(CommId id);

  std::deque<Call> calls_;
  std::uint64_t tid_ = 0x1122'3344'5566'7700;
  std::uint64_t lookups_tid_ = 0;
};

}  // namespace fpgacm::board
