// The text that `ibv_rc_pingpong` sends over TCP: "LID:QPN:PSN:GID" in hex, and a NUL.
#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <string_view>

#include <fpgacm/ids.hpp>

namespace fpgacm::host {

struct PingpongLine {
  static constexpr std::size_t kSize = 52;

  Lid lid;
  Qpn qpn;
  Psn send_psn;  ///< The first PSN that its sender sends: the opposite of the CM's.
  Gid gid;
};

std::string encode(const PingpongLine& line);
std::optional<PingpongLine> decode_pingpong_line(std::string_view text);

}  // namespace fpgacm::host
