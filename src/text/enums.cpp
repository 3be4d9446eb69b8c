// The public enumerations by name. The names of error codes are those of the program's JSON.
#include <fpgacm/text.hpp>

#include "text/format.hpp"
#include "text/reject_text.hpp"

namespace fpgacm {

std::string to_string(ErrorCode code) {
  switch (code) {
    case ErrorCode::kInvalidArgument: return "invalid_argument";
    case ErrorCode::kUnsupported: return "unsupported";
    case ErrorCode::kNoAdapter: return "no_adapter";
    case ErrorCode::kPortDown: return "port_down";
    case ErrorCode::kPermissionDenied: return "permission_denied";
    case ErrorCode::kCmClassTaken: return "cm_class_taken";
    case ErrorCode::kNoSubnetManager: return "no_subnet_manager";
    case ErrorCode::kUnknownPeer: return "unknown_peer";
    case ErrorCode::kNoPath: return "no_path";
    case ErrorCode::kTimedOut: return "timed_out";
    case ErrorCode::kRejected: return "rejected";
    case ErrorCode::kCancelled: return "cancelled";
    case ErrorCode::kDisconnected: return "disconnected";
    case ErrorCode::kExhausted: return "exhausted";
    case ErrorCode::kProtocol: return "protocol";
    case ErrorCode::kIncomplete: return "incomplete";
    case ErrorCode::kBadAddress: return "bad_address";
    case ErrorCode::kSystem: break;
  }
  return "system";
}

std::string to_string(Mtu mtu) {
  return is_valid(mtu) ? std::to_string(mtu_bytes(mtu)) : "unknown";
}

std::string to_string(RejectReason reason) {
  return fmt::format("REJ {}, {}", static_cast<unsigned>(reason),
                     text::reason_text(reason).meaning);
}

std::string to_string(Role role) { return role == Role::kActive ? "active" : "passive"; }

std::string to_string(PortSpace space) {
  switch (space) {
    case PortSpace::kIpoib: return "ipoib";
    case PortSpace::kTcp: return "tcp";
    case PortSpace::kUdp: return "udp";
    case PortSpace::kIb: return "ib";
  }
  return "unknown";
}

std::string to_string(Access access) {
  switch (access) {
    case Access::kLocal: return "local";
    case Access::kRemoteWrite: return "remote_write";
    case Access::kRemoteRead: return "remote_read";
    case Access::kRemoteReadWrite: return "remote_read_write";
  }
  return "unknown";
}

std::string to_string(Work::Op op) {
  switch (op) {
    case Work::Op::kSend: return "send";
    case Work::Op::kWrite: return "write";
    case Work::Op::kRead: return "read";
  }
  return "unknown";
}

std::string to_string(Completion::Kind kind) {
  switch (kind) {
    case Completion::Kind::kWork: return "work";
    case Completion::Kind::kReceived: return "received";
    case Completion::Kind::kWritten: return "written";
  }
  return "unknown";
}

std::string to_string(Completion::Status status) {
  using Status = Completion::Status;
  switch (status) {
    case Status::kSuccess: return "success";
    case Status::kFlushed: return "flushed";
    case Status::kTooLong: return "too_long";
    case Status::kNoAck: return "no_ack";
    case Status::kNoReceive: return "no_receive";
    case Status::kRemoteAccess: return "remote_access";
    case Status::kRemoteInvalid: return "remote_invalid";
    case Status::kFailed: return "failed";
  }
  return "unknown";
}

}  // namespace fpgacm
