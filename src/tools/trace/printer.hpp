// MADs as `fpgacm decode` shows them.
#pragma once

#include <array>
#include <cstdint>
#include <string>
#include <vector>

#include "tools/trace/fields.hpp"
#include "tools/trace/message.hpp"
#include "tools/trace/sa_tables.hpp"

namespace fpgacm::trace {

class Printer {
 public:
  enum class Style : std::uint8_t { kLine, kFields, kJson };

  explicit Printer(Style style) : style_(style) {}

  /// Appends whole lines. The message must be a MAD.
  void print(const Message& message, std::string& out);
  /// Any other packet, in one line whatever the style.
  void print_data(const Message& message, std::string& out);

 private:
  struct Highlight {
    const mad::FieldInfo* field = nullptr;
    std::string label;       ///< " name=", and for plain hex "0x" and a zero for each digit.
    bool plain_hex = false;  ///< Its value is written over those zeros.
  };
  struct Highlights {
    const mad::FormatInfo* format = nullptr;
    std::vector<Highlight> fields;
  };
  struct Route {
    Path path;
    std::optional<mad::Link> link;
    std::string words;
  };

  void print_line(const Message& message, std::string& out);
  static void print_highlight(const Highlight& highlight, Bytes bytes, std::string& out);
  const std::vector<Highlight>& highlights_of(const mad::FormatInfo& format);
  const std::string& route_of(const Message& message);

  Style style_;
  SaTables tables_;
  // Working these out anew for each line would take most of the time.
  std::vector<Highlights> highlights_;
  std::array<Route, 8> routes_;
  std::size_t next_route_ = 0;
};

}  // namespace fpgacm::trace
