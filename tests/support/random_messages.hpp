// Seeded bytes, and messages in which every field holds an arbitrary value.
#pragma once

#include <algorithm>
#include <cstdint>

#include "mad/field.hpp"
#include "mad/random.hpp"

namespace fpgacm::test {

inline void fill_randomly(MutableBytes bytes, mad::Random& random) {
  std::generate(bytes.begin(), bytes.end(),
                [&] { return static_cast<std::uint8_t>(random.next()); });
}

template <class Message>
Message random_message(mad::Random& random) {
  mad::Octets<Message::kSize> bytes{};
  fill_randomly(bytes, random);
  return mad::decode<Message>(bytes);
}

}  // namespace fpgacm::test
