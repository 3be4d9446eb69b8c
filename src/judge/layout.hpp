// Where the headers ahead of a BTH lie and what lengths they state, whether or not they are right.
#pragma once

#include <cstddef>
#include <optional>
#include <string_view>

#include "mad/frame.hpp"

namespace fpgacm::judge {

/// A field that states where the frame ends: at `start + unit * value`.
struct LengthField {
  std::string_view code;   ///< Of the finding, if it is wrong.
  std::string_view field;  ///< Empty if the frame has no such field.
  std::string_view name;
  std::string_view counts;
  unsigned offset = 0;  ///< In bits.
  unsigned width = 16;
  std::size_t start = 0;
  std::size_t unit = 1;

  [[nodiscard]] std::size_t value(Bytes bytes) const {
    return mad::read_bits(bytes.data(), offset, width);
  }
  [[nodiscard]] std::size_t end(Bytes bytes) const { return start + unit * value(bytes); }
  [[nodiscard]] std::size_t value_for(std::size_t end) const { return (end - start) / unit; }
};

struct Layout {
  std::size_t bth = 0;
  std::size_t udp = 0;  ///< 0 where there is no UDP header.
  bool is_ipv4 = false;
  const LengthField* outer = nullptr;
  std::optional<LengthField> inner;
};

/// Empty unless the bytes reach the end of an ICRC behind a BTH, and on RoCEv2 are UDP.
std::optional<Layout> layout_of(mad::Link link, Bytes bytes);

/// Where the ICRC really ends, which is no further than the bytes do.
std::size_t true_end(mad::Link link, const Layout& layout, Bytes bytes);

}  // namespace fpgacm::judge
