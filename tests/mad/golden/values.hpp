// A decoded message's members by name, in a form that another decoder's output can be held against.
#pragma once

#include <map>
#include <string>
#include <type_traits>

#include "mad/field.hpp"
#include "text/format.hpp"

namespace fpgacm::test {

struct Value {
  bool is_number = false;
  unsigned width = 0;
  std::string text;  ///< A number in decimal, anything else as hex bytes.
};

/// Keyed as "REQ.primary_sl".
using Values = std::map<std::string, Value>;

template <class Message>
struct ValueCollector {
  template <class T>
  void field(const char* name, T Message::*member, unsigned /*offset*/, unsigned width,
             mad::Format /*format*/ = {}) {
    Value& value = values[prefix + name];
    if constexpr (std::is_same_v<T, Gid>) {
      value = {false, width, text::hex((message.*member).bytes)};
    } else if constexpr (mad::detail::Area<T>) {
      value = {false, width, text::hex(message.*member)};
    } else {
      value = {true, width, std::to_string(mad::detail::to_number(message.*member))};
    }
  }
  template <class T>
  void group(const char* group_prefix, T Message::*member, unsigned /*offset*/) {
    ValueCollector<T> inner{message.*member, prefix + group_prefix, values};
    T::layout(inner);
  }
  void reserved(unsigned /*offset*/, unsigned /*width*/) {}

  const Message& message;
  std::string prefix;
  Values& values;
};

template <class Message>
void add_values(const Message& message, Values& values) {
  ValueCollector<Message> collector{message, std::string{Message::kName} + ".", values};
  Message::layout(collector);
}

}  // namespace fpgacm::test
