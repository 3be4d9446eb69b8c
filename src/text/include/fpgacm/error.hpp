// How the host library reports failure. It throws nothing but std::bad_alloc.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include <fpgacm/advice.hpp>
#include <fpgacm/expected.hpp>
#include <fpgacm/reject.hpp>

namespace fpgacm {

/// Later releases may add to this list.
enum class ErrorCode : std::uint8_t {
  kInvalidArgument,  ///< The caller's input is wrong, or a file cannot be used.
  kUnsupported,      ///< This back end cannot do it.
  kNoAdapter,
  kPortDown,
  kPermissionDenied,
  kCmClassTaken,  ///< The kernel's ib_cm, or another program, receives this port's CM messages.
  kNoSubnetManager,
  kUnknownPeer,  ///< The SA knows no such GUID, GID or service.
  kNoPath,
  kTimedOut,
  kRejected,
  kCancelled,
  kDisconnected,
  kExhausted,   ///< A table or queue of ours is full.
  kProtocol,    ///< The peer or the SA sent something that cannot be used.
  kSystem,      ///< A system or library call failed.
  kIncomplete,  ///< A stream has ended, and some of its data is missing or may be.
  kBadAddress,  ///< It is outside a board's window, or the board's bus answered with an error.
};

/// What a REJ carried.
struct Rejection {
  RejectReason reason = RejectReason::kConsumer;
  std::vector<std::uint8_t> additional_info;
  std::vector<std::uint8_t> private_data;  ///< The whole area: the wire gives no length.
};

struct Error {
  ErrorCode code = ErrorCode::kSystem;
  std::string cause;      ///< What went wrong, in words. It names no option.
  std::string next_step;  ///< What to do about it; may be empty.
  std::optional<Rejection> rejection;
  /// If `next_step` names options: the same as data, which `next_step_of` spells in other ways.
  std::vector<AdvicePart> advice{};
};

/// `Result` calls this when it is read the wrong way. It prints the error, and aborts.
[[noreturn]] void abort_for_misread(const Error* error);

template <class T = void>
using Result = Expected<T, Error>;

}  // namespace fpgacm
