// Turns a capture into a test: one side of it is played again, and must send what the trace has.
//
//   auto replay = replay_file("capture.pcap", Side::kDevice);
//   if (replay && replay->difference) std::puts(to_string(*replay->difference).c_str());
#pragma once

#include <array>
#include <chrono>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include <fpgacm/error.hpp>

namespace fpgacm {

enum class Side : std::uint8_t {
  kActive,   ///< The sender of each REQ and SIDR_REQ.
  kPassive,  ///< The side that answers.
  kDevice,   ///< The same side, played by the reference device.
};

struct Difference {
  std::uint64_t frame = 0;  ///< For a message that the trace lacks, the frame that it follows.
  std::string type;         ///< "REP".
  std::string field;        ///< As `fpgacm decode` names it; "type" if a whole message differs.
  std::string in_trace;     ///< With "type", this or the next can be "nothing".
  std::string replayed;     ///< Mapped identifiers are given as the trace has them.
};

/// A rule that a message breaks, as `fpgacm explain` would report it.
struct BrokenRule {
  std::string code;
  bool is_fault = true;  ///< Otherwise a note.
  std::uint64_t frame = 0;
  std::string field;
  std::string cause;
  std::string fix;
};

struct Replay {
  std::size_t matched = 0;  ///< Messages of the side that were as in the trace.
  std::size_t skipped = 0;  ///< CM messages of connections whose start the trace lacks.
  std::optional<Difference> difference;  ///< The first. The replay ends there.
  /// By the side's messages: those of the trace, or those of your implementation if it plays.
  std::vector<BrokenRule> findings;
};

/// Your own CM, such as an RTL simulation. It picks its own IDs, QPNs, PSNs and private data.
class Implementation {
 public:
  using Mad = std::array<std::uint8_t, 256>;
  using Time = std::chrono::nanoseconds;  ///< Virtual, from zero. It never goes back.

  Implementation() = default;
  Implementation(const Implementation&) = delete;
  Implementation& operator=(const Implementation&) = delete;
  virtual ~Implementation() = default;

  virtual void receive(Time now, const Mad& mad) = 0;
  /// Called until it is empty, after each other call and at `next_deadline`.
  virtual std::optional<Mad> transmit(Time now) = 0;
  [[nodiscard]] virtual Time next_deadline() const { return Time::max(); }
  /// The trace has a message of yours, `like`, that you have not sent. If it takes an application
  /// to bring that about (to connect, accept, reject or disconnect), act as one now.
  virtual void prompt(Time /*now*/, const Mad& /*like*/) {}
};

/// Fails if the file cannot be read whole, or holds nothing that this side sent.
Result<Replay> replay_file(const std::string& path, Side side);
/// With yours in place of ours.
Result<Replay> replay_file(const std::string& path, Side side, Implementation& implementation);

std::string to_string(Side side);
std::string to_string(const Difference& difference);

}  // namespace fpgacm
