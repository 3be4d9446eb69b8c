// What a queue pair is asked to do, and how it reports.
#pragma once

#include <cstdint>
#include <optional>

#include <fpgacm/ids.hpp>

namespace fpgacm {

/// Memory as a peer addresses it.
struct RemoteBuffer {
  std::uint64_t address = 0;
  std::uint32_t rkey = 0;
  std::uint64_t length = 0;

  friend constexpr bool operator==(const RemoteBuffer&, const RemoteBuffer&) = default;
};

/// What the peer may do to a buffer.
enum class Access : std::uint8_t {
  kLocal = 0,
  kRemoteWrite = 1,
  kRemoteRead = 2,
  kRemoteReadWrite = 3
};

struct Work {
  enum class Op : std::uint8_t { kSend, kWrite, kRead };

  Op op = Op::kSend;
  std::uint64_t id = 0;              ///< Comes back in the completion.
  MutableBytes local{};              ///< In use until the completion. May be empty.
  std::uint64_t remote_address = 0;  ///< Of a WRITE or READ.
  std::uint32_t rkey = 0;
  /// With a SEND or WRITE, in host byte order. It takes one of the peer's receives.
  std::optional<std::uint32_t> immediate{};
  Srqn remote_srq{};  ///< With XRC, every operation names one of the target's SRQs.
};

struct Completion {
  enum class Kind : std::uint8_t {
    kWork,      ///< One of our `Work`s is done.
    kReceived,  ///< A SEND filled one of our receives.
    kWritten,   ///< A WRITE with immediate data landed, and took one of our receives.
  };

  /// After any but `kSuccess`, the queue pair is finished.
  enum class Status : std::uint8_t {
    kSuccess,
    kFlushed,    ///< The queue pair had stopped.
    kTooLong,    ///< The message did not fit the receive.
    kNoAck,      ///< The retries ran out.
    kNoReceive,  ///< The RNR retries ran out.
    kRemoteAccess,
    kRemoteInvalid,
    kFailed,  ///< Anything else.
  };

  Kind kind = Kind::kWork;
  Status status = Status::kSuccess;
  std::uint64_t id = 0;
  std::uint32_t length = 0;  ///< Of what was received or written.
  std::optional<std::uint32_t> immediate;
  Srqn srq;  ///< Of an XRC target: the SRQ that the receive was posted to.
};

}  // namespace fpgacm
