// The designs that this folder's CMakeLists.txt builds.
#pragma once

#include <gmock/gmock.h>

#include <filesystem>
#include <string>

#include "mad/random.hpp"
#include "sim/board/streams.hpp"
#include "support/skip.hpp"

namespace fpgacm::board {

inline std::string circuit_file(const std::string& name) { return CIRCUITS "/" + name + ".so"; }

class Verilated : public testing::Test {
 protected:
  void SetUp() override {
    SKIP_UNLESS(std::filesystem::exists(circuit_file("icrc")), "Verilator is not installed");
  }
};

struct Dice {
  explicit Dice(std::uint64_t seed) : random(seed) {}

  std::uint32_t below(std::size_t limit) {
    return random.next() % static_cast<std::uint32_t>(limit);
  }
  bool chance(unsigned in_100) { return below(100) < in_100; }
  template <class T>
  T one_of(std::initializer_list<T> values) {
    return std::data(values)[below(values.size())];
  }
  Buffer bytes(std::size_t size) {
    Buffer made(size);
    for (std::uint8_t& byte : made) byte = static_cast<std::uint8_t>(random.next());
    return made;
  }

  mad::Random random;
};

}  // namespace fpgacm::board
