// The fuzzer's bytes as a series of choices. Past their end, every choice is zero.
#pragma once

#include <cstdint>
#include <cstdlib>

#include <fpgacm/ids.hpp>

namespace fpgacm::fuzz {

inline void require(bool condition) {
  if (!condition) std::abort();
}

class Tape {
 public:
  explicit Tape(Bytes bytes) : rest_(bytes) {}

  [[nodiscard]] bool ended() const { return rest_.empty(); }
  std::uint8_t byte() {
    if (ended()) return 0;
    const std::uint8_t first = rest_.front();
    rest_ = rest_.subspan(1);
    return first;
  }
  /// Mostly `usual` or near it, so that checks get passed and their edges tried.
  std::uint32_t near(std::uint32_t usual) {
    const std::uint8_t choice = byte();
    if (choice < 160) return usual;
    return choice < 240 ? usual + choice - 200 : std::uint32_t{byte()} << (choice % 4 * 8U);
  }

 private:
  Bytes rest_;
};

}  // namespace fpgacm::fuzz
