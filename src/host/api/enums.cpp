// The enumerations of <fpgacm/host.hpp> by name.
#include <fpgacm/host.hpp>

namespace fpgacm {

std::string to_string(Backend backend) {
  switch (backend) {
    case Backend::kUmad: return "umad";
    case Backend::kKernel: return "kernel";
    case Backend::kUdp: return "udp";
    case Backend::kEmbedded: return "embedded";
    case Backend::kLink: return "link";
    case Backend::kAuto: break;
  }
  return "auto";
}

std::string to_string(ConnectionId id) { return std::to_string(static_cast<std::uint64_t>(id)); }

std::string to_string(Event::Kind kind) {
  switch (kind) {
    case Event::Kind::kRequest: return "request";
    case Event::Kind::kEstablished: return "established";
    case Event::Kind::kFailed: return "failed";
    case Event::Kind::kDisconnected: return "disconnected";
  }
  return "unknown";
}

std::string to_string(Connection::State state) {
  switch (state) {
    case Connection::State::kConnecting: return "connecting";
    case Connection::State::kEstablished: return "established";
    case Connection::State::kDisconnecting: return "disconnecting";
    case Connection::State::kClosed: return "closed";
  }
  return "unknown";
}

std::string to_string(Node::Type type) {
  switch (type) {
    case Node::Type::kAdapter: return "adapter";
    case Node::Type::kSwitch: return "switch";
    case Node::Type::kRouter: return "router";
    case Node::Type::kUnknown: break;
  }
  return "unknown";
}

}  // namespace fpgacm
