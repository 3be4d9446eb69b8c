// Sees each request that a queue pair's peer sends, which only our own data engine can show.
#pragma once

#include <cstdint>

#include "mad/packet.hpp"

namespace fpgacm::data {

class RequestTap {
 public:
  enum class Advice : std::uint8_t {
    kTake,
    kDrop,
    kNotReady,  ///< As if no receive were posted.
  };

  RequestTap() = default;
  RequestTap(const RequestTap&) = delete;
  RequestTap& operator=(const RequestTap&) = delete;
  virtual ~RequestTap() = default;

  virtual Advice inspect(const mad::Packet& request, Psn expected) = 0;
  /// Unless it was dropped. If it `was_taken`, its payload is in memory.
  virtual void note(const mad::Packet& request, bool was_taken) = 0;
};

}  // namespace fpgacm::data
