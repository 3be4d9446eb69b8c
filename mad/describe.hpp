// A format's table as plain data, for code that prints, compares or exports fields by name.
#pragma once

#include <array>
#include <cstddef>
#include <span>
#include <type_traits>

#include "mad/field.hpp"

namespace fpgacm::mad {

struct FieldInfo {
  const char* prefix = "";  ///< Of the group that holds the field, such as "primary_".
  const char* name = "";
  unsigned offset = 0;  ///< In bits.
  unsigned width = 0;
  Format format = Format::kReserved;

  [[nodiscard]] constexpr bool is_number() const {
    return format == Format::kDecimal || format == Format::kHex;
  }
};

struct FormatInfo {
  const char* name = "";
  std::size_t size = 0;  ///< In bytes.
  std::span<const FieldInfo> fields;
};

namespace detail {

template <class T>
constexpr Format format_of() {
  if (std::is_same_v<T, Gid>) return Format::kGid;
  if (Area<T>) return Format::kBytes;
  return Strong<T> && !std::is_same_v<T, Lid> ? Format::kHex : Format::kDecimal;
}

template <class T>
constexpr bool holds(unsigned offset, unsigned width) {
  if (std::is_same_v<T, Gid> || Area<T>) return offset % 8 == 0 && width == sizeof(T) * 8;
  if (std::is_same_v<T, bool>) return width == 1;
  const bool readable = width <= 32 ? offset % 8 + width <= 32 : offset % 8 + width % 8 == 0;
  return readable && width <= sizeof(T) * 8;
}

struct Lister {
  template <class T, class Message>
  constexpr void field(const char* name, T Message::* /*member*/, unsigned offset, unsigned width,
                       Format format = {}) {
    members_fit = members_fit && holds<T>(offset, width);
    add(name, offset, width, format == Format::kByType ? format_of<T>() : format);
  }
  template <class T, class Message>
  constexpr void group(const char* group_prefix, T Message::* /*member*/, unsigned offset) {
    prefix = group_prefix;
    base = offset;
    T::layout(*this);
    prefix = "";
    base = 0;
  }
  constexpr void reserved(unsigned offset, unsigned width) {
    add("reserved", offset, width, Format::kReserved);
  }
  constexpr void add(const char* name, unsigned offset, unsigned width, Format format) {
    fields[count++] = {prefix, name, base + offset, width, format};
  }

  std::array<FieldInfo, 64> fields{};
  std::size_t count = 0;
  const char* prefix = "";
  unsigned base = 0;
  bool members_fit = true;
};

template <class Message>
constexpr Lister list() {
  Lister lister;
  Message::layout(lister);
  return lister;
}

}  // namespace detail

/// The table runs in order with no gap or overlap, and each member can hold its field.
template <class Message>
constexpr bool covers_each_bit_once() {
  const detail::Lister table = detail::list<Message>();
  unsigned next = 0;
  for (std::size_t i = 0; i < table.count; ++i) {
    if (table.fields[i].offset != next) return false;
    next += table.fields[i].width;
  }
  return table.members_fit && next == Message::kSize * 8;
}

template <class Message>
inline constexpr auto kFields = [] {
  static_assert(covers_each_bit_once<Message>());
  constexpr detail::Lister kTable = detail::list<Message>();
  std::array<FieldInfo, kTable.count> fields{};
  std::copy_n(kTable.fields.begin(), kTable.count, fields.begin());
  return fields;
}();

template <class Message>
constexpr FormatInfo describe() {
  return {Message::kName, Message::kSize, kFields<Message>};
}

}  // namespace fpgacm::mad
