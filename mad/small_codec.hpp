// The field tables as four bytes a field and one loop over them. It is slower than the code that
// mad/field.hpp unrolls for each format, and a third of the size: firmware uses it.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <span>
#include <type_traits>

namespace fpgacm::mad::small {

struct Field {
  std::uint32_t offset : 11;  ///< In the message, in bits.
  std::uint32_t width : 8;    ///< In bits; of an area, in bytes.
  std::uint32_t member : 9;   ///< In the struct, in bytes.
  std::uint32_t size : 4;     ///< Of the member; 0 for an area.
};

void read(std::span<const Field> fields, const std::uint8_t* bytes, void* message);
/// False if a value does not fit.
bool write(std::span<const Field> fields, const void* message, std::span<std::uint8_t> out);

/// Finds where members lie, which offsetof cannot do for a pointer to a member.
template <class Message>
union Probe {
  constexpr Probe() : message{} {}

  Message message;
  std::uint8_t bytes[sizeof(Message)];
};

template <class Message>
inline constexpr Probe<Message> kProbe;

template <class Message>
struct Table {
  constexpr void add(const void* member, unsigned offset, unsigned width, bool area,
                     std::size_t size) {
    std::uint32_t place = 0;
    while (&kProbe<Message>.bytes[place] != member) ++place;
    fields[count++] = {offset & 0x7ffU, (area ? width / 8 : width) & 0xffU, place & 0x1ffU,
                       (area ? 0 : static_cast<unsigned>(size)) & 0xfU};
  }

  static_assert(Message::kSize <= 256 && sizeof(Message) <= 512);
  std::array<Field, 64> fields{};
  std::size_t count = 0;
};

template <class Message, class Group>
struct Lister {
  template <class T>
  constexpr void field(const char* /*name*/, T Group::*member, unsigned offset, unsigned width,
                       auto... /*format*/) {
    table.add(&(group_in_probe.*member), base + offset, width, std::is_aggregate_v<T>, sizeof(T));
  }
  template <class T>
  constexpr void group(const char* /*prefix*/, T Group::*member, unsigned offset) {
    Lister<Message, T> inner{table, group_in_probe.*member, base + offset};
    T::layout(inner);
  }
  constexpr void reserved(unsigned /*offset*/, unsigned /*width*/) {}

  Table<Message>& table;
  const Group& group_in_probe;
  unsigned base;
};

template <class Message>
inline constexpr auto kFields = [] {
  constexpr Table<Message> kTable = [] {
    Table<Message> table;
    Lister<Message, Message> lister{table, kProbe<Message>.message, 0};
    Message::layout(lister);
    return table;
  }();
  std::array<Field, kTable.count> fields{};
  for (std::size_t i = 0; i < fields.size(); ++i) fields[i] = kTable.fields[i];
  return fields;
}();

}  // namespace fpgacm::mad::small
