// What the link transport plugs into: a descriptor that carries one raw frame a message.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include <fpgacm/error.hpp>
#include <fpgacm/ids.hpp>
#include <fpgacm/path.hpp>

#include "os/descriptor.hpp"

namespace fpgacm::port {

struct CableName {
  enum class Kind : std::uint8_t { kUnix, kTap };

  Kind kind = Kind::kUnix;
  std::string place;  ///< The socket's path, or the interface's name.
};

/// "unix:PATH" or "tap:NAME".
Result<CableName> parse_cable(std::string_view text);

class Cable {
 public:
  enum class Sent : std::uint8_t { kYes, kFull, kLost };

  static Result<Cable> plug(const CableName& name);

  /// Waits a short while for room, as a link waits for credits.
  Sent send(Bytes frame);
  /// Never blocks. Empty if nothing has come. A frame that is too long for `buffer` is cut short.
  Bytes receive(MutableBytes buffer);

  /// For people.
  [[nodiscard]] const std::string& name() const { return name_; }
  [[nodiscard]] Mtu mtu() const { return mtu_; }
  /// Negative once the cable has been pulled, which `health` then tells of.
  [[nodiscard]] int descriptor() const { return fd_.get(); }
  [[nodiscard]] Result<> health() const;

 private:
  Cable(CableName::Kind kind, std::string name, os::Descriptor fd, Mtu mtu);

  [[nodiscard]] bool is_socket() const { return kind_ == CableName::Kind::kUnix; }
  Sent try_to_send(Bytes frame);

  CableName::Kind kind_;
  std::string name_;
  os::Descriptor fd_;
  Mtu mtu_;
  bool stalled_ = false;  ///< The last wait for room was in vain.
};

}  // namespace fpgacm::port
