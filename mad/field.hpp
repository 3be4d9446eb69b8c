// A wire format is a struct and one table, which drives encoding, decoding and description:
//
//   struct Deth {
//     static constexpr std::size_t kSize = 8;
//     QKey qkey;
//     Qpn source_qp;
//     static constexpr void layout(auto& t) {
//       t.field("qkey", &Deth::qkey, at(0), 32);
//       t.reserved(at(4), 8);
//       t.field("source_qp", &Deth::source_qp, at(5), 24);
//     }
//   };
//
// `t.group(prefix, member, position)` embeds another table.
#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <span>
#include <type_traits>

#include <fpgacm/ids.hpp>

#include "mad/bits.hpp"
#include "mad/small_codec.hpp"

// With a whole table inlined its offsets are constants, and each field takes a few instructions.
#ifdef FPGACM_SMALL_CODEC
#define FPGACM_UNROLLED
#else
#define FPGACM_UNROLLED [[gnu::flatten]]
#endif

namespace fpgacm::mad {

template <std::size_t N>
using Octets = std::array<std::uint8_t, N>;

/// A field's place in bits, from its byte and its bit (0 is the most significant).
constexpr unsigned at(unsigned byte, unsigned bit = 0) { return byte * 8 + bit; }

/// How a field is shown. `kByType` leaves it to the member's type.
enum class Format : std::uint8_t { kByType, kDecimal, kHex, kGid, kBytes, kText, kReserved };

/// Fills a fixed area from its start and zeroes the rest. False, and no change, if it is too long.
template <std::size_t N>
[[nodiscard]] constexpr bool assign(Octets<N>& area, Bytes data) {
  if (data.size() > N) return false;
  std::fill(std::copy(data.begin(), data.end(), area.begin()), area.end(), std::uint8_t{0});
  return true;
}

struct [[nodiscard]] Encoded {
  const char* too_wide = nullptr;  ///< The first field whose value does not fit.
  constexpr explicit operator bool() const { return too_wide == nullptr; }
};

namespace detail {

template <class T>
concept Strong = requires {
  T::kBits;
};

template <class T>
concept Area = requires(T area) {
  area.data();
};

template <class T>
constexpr std::uint64_t to_number(T value) {
  if constexpr (Strong<T>) {
    return value.value;
  } else {
    return static_cast<std::uint64_t>(value);
  }
}

template <class T>
constexpr T from_number(std::uint64_t number) {
  if constexpr (Strong<T>) {
    return T{static_cast<decltype(T::value)>(number)};
  } else {
    return static_cast<T>(number);
  }
}

/// The unsigned integer of a member's size.
template <class T>
using Word = std::conditional_t<
    sizeof(T) == 8, std::uint64_t,
    std::conditional_t<sizeof(T) == 4, std::uint32_t,
                       std::conditional_t<sizeof(T) == 2, std::uint16_t, std::uint8_t>>>;

template <class Message>
struct Reader {
  template <class T>
  constexpr void field(const char* /*name*/, T Message::*member, unsigned offset, unsigned width,
                       Format /*format*/ = {}) {
    if constexpr (std::is_same_v<T, Gid>) {
      std::copy_n(bytes + offset / 8, width / 8, (message.*member).bytes.data());
    } else if constexpr (Area<T>) {
      std::copy_n(bytes + offset / 8, width / 8, (message.*member).data());
    } else if (is_whole<Word<T>>(offset, width)) {
      message.*member = from_number<T>(read_whole<Word<T>>(bytes + offset / 8));
    } else {
      message.*member = from_number<T>(read_bits(bytes, offset, width));
    }
  }
  template <class T>
  constexpr void group(const char* /*prefix*/, T Message::*member, unsigned offset) {
    Reader<T> inner{message.*member, bytes + offset / 8};
    T::layout(inner);
  }
  constexpr void reserved(unsigned /*offset*/, unsigned /*width*/) {}

  Message& message;
  const std::uint8_t* bytes;
};

template <class Message>
struct Writer {
  template <class T>
  constexpr void field(const char* name, T Message::*member, unsigned offset, unsigned width,
                       Format /*format*/ = {}) {
    if constexpr (std::is_same_v<T, Gid>) {
      std::copy_n((message.*member).bytes.data(), width / 8, bytes + offset / 8);
    } else if constexpr (Area<T>) {
      std::copy_n((message.*member).data(), width / 8, bytes + offset / 8);
    } else if (is_whole<Word<T>>(offset, width)) {
      write_whole(bytes + offset / 8, static_cast<Word<T>>(to_number(message.*member)));
    } else {
      const std::uint64_t value = to_number(message.*member);
      write_bits(bytes, offset, width, value);
      if (!fits_in(value, width) && result) result.too_wide = name;
    }
  }
  template <class T>
  constexpr void group(const char* /*prefix*/, T Message::*member, unsigned offset) {
    Writer<T> inner{message.*member, bytes + offset / 8, result};
    T::layout(inner);
  }
  constexpr void reserved(unsigned /*offset*/, unsigned /*width*/) {}

  const Message& message;
  std::uint8_t* bytes;
  Encoded& result;
};

// Told that the two do not overlap, the compiler merges the stores of neighbouring fields.
template <class Message>
FPGACM_UNROLLED constexpr Encoded write_all(const Message& __restrict message,
                                            std::uint8_t* __restrict bytes) {
  std::fill_n(bytes, Message::kSize, std::uint8_t{0});
  Encoded result;
  Writer<Message> writer{message, bytes, result};
  Message::layout(writer);
  return result;
}

}  // namespace detail

/// Reserved bits are ignored. Any bytes decode: judging the values is the receiver's job.
template <class Message>
FPGACM_UNROLLED constexpr Message decode(std::span<const std::uint8_t, Message::kSize> bytes) {
  Message message{};
#ifdef FPGACM_SMALL_CODEC
  if (!std::is_constant_evaluated()) {
    small::read(small::kFields<Message>, bytes.data(), &message);
    return message;
  }
#endif
  detail::Reader<Message> reader{message, bytes.data()};
  Message::layout(reader);
  return message;
}

/// Reserved bits become zero. On failure `bytes` holds no message and must not be sent.
template <class Message>
constexpr Encoded encode(const Message& message, std::span<std::uint8_t, Message::kSize> bytes) {
#ifdef FPGACM_SMALL_CODEC
  if (!std::is_constant_evaluated()) {
    return {small::write(small::kFields<Message>, &message, bytes) ? nullptr : "a field"};
  }
#endif
  return detail::write_all(message, bytes.data());
}

/// As `decode`, from `offset` bytes into a buffer that the caller knows to be long enough.
template <class Message>
constexpr Message decode_at(Bytes bytes, std::size_t offset = 0) {
  return decode<Message>(bytes.subspan(offset).template first<Message::kSize>());
}

template <class Message>
constexpr Encoded encode_at(const Message& message, MutableBytes bytes, std::size_t offset = 0) {
  return encode(message, bytes.subspan(offset).template first<Message::kSize>());
}

}  // namespace fpgacm::mad
