// Ties the members of any struct to fields of a MAD, for mad/small_codec.hpp to copy. The places
// still come from each message's own table. Firmware thus needs no struct or code for a message.
#pragma once

#include <cstddef>
#include <type_traits>

#include "mad/header.hpp"
#include "mad/small_codec.hpp"

namespace fpgacm::mad {

/// In bits, from the start of the MAD.
struct Place {
  unsigned offset = 0;
  unsigned width = 0;

  [[nodiscard]] constexpr Place first(unsigned bits) const { return {offset, bits}; }
};

namespace detail {

template <class Member>
struct Finder {
  constexpr void field(const char* /*name*/, auto member, unsigned offset, unsigned width,
                       Format /*format*/ = {}) {
    if constexpr (std::is_same_v<decltype(member), Member>) {
      if (member == wanted) found = {found.offset + offset, width};
    }
  }
  constexpr void group(const char* prefix, auto member, unsigned offset) {
    field(prefix, member, offset, 0);
  }
  constexpr void reserved(unsigned /*offset*/, unsigned /*width*/) {}

  Member wanted;
  Place found;
};

}  // namespace detail

/// `within` is where the member's own format starts, if not right behind the MAD's header.
template <class Message, class T>
constexpr Place place_of(T Message::*member,
                         Place within = {std::is_same_v<Message, Header> ? 0 : at(Header::kSize)}) {
  detail::Finder<T Message::*> finder{member, within};
  Message::layout(finder);
  return finder.found;
}

constexpr small::Field mapped(Place place, std::size_t member, std::size_t size) {
  const bool is_area = size > sizeof(std::uint64_t);
  return {place.offset & 0x7ffU, (is_area ? place.width / 8 : place.width) & 0xffU,
          static_cast<unsigned>(member) & 0x1ffU,
          (is_area ? 0 : static_cast<unsigned>(size)) & 0xfU};
}

}  // namespace fpgacm::mad

#define FPGACM_MAPPED(Struct, member, place) \
  ::fpgacm::mad::mapped(place, offsetof(Struct, member), sizeof(Struct::member))
