// FILE and --word-order, for the commands that read a trace.
#pragma once

#include <string>

#include "cli/options/options.hpp"
#include "cli/options/shared.hpp"
#include "text/format.hpp"
#include "trace/read/reader.hpp"

namespace fpgacm::cli {

inline Result<trace::WordOrder> parse_word_order(std::string_view text) {
  if (text == "big") return trace::WordOrder::kBig;
  if (text == "little") return trace::WordOrder::kLittle;
  return text::invalid_argument(text::quote(text) + " is not one of big, little");
}

struct TraceOptions {
  void declare(Options& options) {
    options.required({"FILE", "", "A capture, hex text or decode's JSON; - for standard input"},
                     path, parse_name);
    options.value({"--word-order", "ORDER", "Of hex words wider than a byte: big or little"},
                  read.word_order, parse_word_order);
  }

  [[nodiscard]] Result<trace::Reader> open() const { return trace::Reader::open(path, read); }

  std::string path;
  trace::ReadOptions read;
};

}  // namespace fpgacm::cli
