// fpgacm_sender alone, with time as at 322 MHz: a scripted source, a cable with delay and loss, and
// a host. It throws at the first thing that is wrong, so a test can also expect that of a mutant.
#pragma once

#include <cstdint>
#include <deque>
#include <functional>
#include <map>
#include <stdexcept>
#include <string>
#include <vector>

#include "mad/chunk_header.hpp"
#include "mad/frame.hpp"
#include "rtl/circuits.hpp"

namespace fpgacm::board {

constexpr std::uint64_t kMicrosecond = 322;  ///< In cycles.

inline void require(bool is_so, const char* what) {
  if (!is_so) throw std::runtime_error{std::string{"not so: "} + what};
}

struct Connection {
  const char* circuit = "sender_512";
  bool is_uc = false;
  bool runs_free = false;
  bool has_flags = true;
  Mtu mtu = Mtu::k1024;
  unsigned slot_shift = 14;
  std::uint64_t slots = 256;
  unsigned timeout = 17;
};

/// Some bytes, and then a cut.
struct Burst {
  std::uint64_t bytes = 0;
  std::uint64_t skip = 0;
  bool ends = false;
};

class Rig {
 public:
  explicit Rig(const Connection& connection);

  /// False if that takes too long.
  bool run_until(const std::function<bool()>& done, std::uint64_t most_cycles = 300'000);
  void run(std::uint64_t count) {
    run_until([] { return false; }, count);
  }
  /// Runs until the host has the end, and has accounted for each byte that the source made.
  void finish();
  void probe();
  /// Credits all that has come.
  void give_back();
  [[nodiscard]] bool is_high(const char* port) const { return static_cast<bool>(circuit[port]); }

  Dice dice{1};
  Circuit circuit;
  std::uint64_t cycles = 0;
  std::uint64_t units_a_cycle = 0;  ///< If not 0, time runs that fast.

  std::deque<Burst> source;
  unsigned stalls = 0;  ///< Of the MAC, as a chance in 100.
  bool is_100g = false;
  std::uint64_t round_trip = kMicrosecond;
  unsigned losses = 0;     ///< Each way, as a chance in 1,000.
  unsigned next_lost = 0;  ///< So many packets are lost, and so many answers.
  unsigned next_answers_lost = 0;
  bool acks_each_packet = false;
  bool gives_credit = true;

  std::uint64_t received = 0, dropped = 0, wire_bytes = 0;
  bool has_ended = false;
  std::vector<mad::ChunkHeader> reports;
  /// Sums of the sender's pulses.
  std::uint64_t sent_bytes = 0, resent = 0, naks = 0, timeouts = 0, credit_stalls = 0, doubts = 0;

 private:
  struct Answer {
    std::uint64_t due;
    std::uint8_t syndrome;
    std::uint32_t psn;
    std::uint32_t credit;  ///< It rides on an ACK, and so on the next if that is lost.
  };

  void run_cycle();
  void drive_source();
  void drive_answers();
  void count_pulses();
  void take(const Buffer& bytes);
  void take_request(const mad::Packet& packet);
  void store(const mad::Packet& packet);
  void take_chunk(std::uint32_t number);
  mad::ChunkHeader take_header(Bytes bytes);
  void answer(std::uint8_t syndrome, std::uint32_t psn);
  [[nodiscard]] bool runs_free() const { return connection_.is_uc || connection_.runs_free; }
  [[nodiscard]] bool is_packed() const { return connection_.has_flags && !runs_free(); }
  [[nodiscard]] std::uint32_t credit() const;

  Connection connection_;
  StreamPins in_{circuit, "s"};
  StreamOut out_{circuit, "m"};
  Pin now_ = circuit["now"], cut_ = circuit["s_cut"], skip_ = circuit["s_skip"];
  Pin ack_valid_ = circuit["ack_valid"], credit_valid_ = circuit["credit_valid"];
  Pin sent_ = circuit["sent"], sent_bytes_ = circuit["sent_bytes"];
  std::vector<std::pair<Pin, std::uint64_t*>> pulses_;
  std::uint64_t time_ = 0;  // In cycles, also when it runs fast.
  std::uint64_t made_ = 0, skipped_ = 0, last_answer_ = 0;
  double owed_to_wire_ = 0;  // In bytes.
  std::deque<Answer> answers_;
  std::map<std::uint32_t, Buffer> first_copies_;  // Each frame's ICRC, by its PSN.
  std::uint32_t expected_, number_ = 0, last_credit_ = 0;
  bool has_asked_ = false;
  std::uint64_t slot_size_, ring_size_, used_ = 0, credited_ = 0;
  Buffer chunk_;
};

}  // namespace fpgacm::board
