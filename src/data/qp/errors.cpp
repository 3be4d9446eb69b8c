// The errors that every kind of queue pair words alike.
#include <chrono>

#include "data/qp/endpoint.hpp"
#include "text/format.hpp"

namespace fpgacm::data {

Error already_used() {
  return {ErrorCode::kInvalidArgument, "the queue pair has already served a connection",
          "Reset it, or make a new one"};
}

Error queue_full(const char* queue, std::uint32_t depth) {
  return {ErrorCode::kExhausted, fmt::format("the {} queue is full, at {} entries", queue, depth),
          "Poll for completions, or ask for a deeper queue"};
}

Error message_too_long() {
  return text::invalid_argument("a message holds at most 2 GiB", "Split it");
}

Error peer_is_silent(Duration limit) {
  return {ErrorCode::kTimedOut,
          fmt::format("the peer has shown no sign of life for {} ms",
                      std::chrono::round<std::chrono::milliseconds>(limit).count()),
          "Check that it has power and that its link is up"};
}

Error completion_error(Completion::Status status) {
  using Status = Completion::Status;
  switch (status) {
    case Status::kFlushed:
      return {ErrorCode::kDisconnected, "the connection closed with work outstanding"};
    case Status::kTooLong:
      return {ErrorCode::kProtocol, "the peer sent a message longer than the receive buffer",
              "Post larger receives"};
    case Status::kNoAck:
      return {ErrorCode::kTimedOut, "the peer does not acknowledge our packets",
              "Check that it is still up, and that it expects our PSN and QPN"};
    case Status::kNoReceive:
      return {ErrorCode::kTimedOut, "the peer has no receive posted",
              "Have it post receives before it accepts, or raise the RNR retry count"};
    case Status::kRemoteAccess:
      return {ErrorCode::kProtocol, "the peer refused access to its memory",
              "Check the R_Key, the address and length, and the buffer's access rights"};
    case Status::kRemoteInvalid:
      return {ErrorCode::kProtocol, "the peer found the request invalid",
              "Check that its receive buffers are large enough, that it allows this operation, "
              "and with XRC the SRQ number"};
    default: return {ErrorCode::kSystem, "the queue pair failed", "See the kernel's log"};
  }
}

}  // namespace fpgacm::data
