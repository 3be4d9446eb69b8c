// FILE, --format and --word-order, for the commands that read a trace.
#pragma once

#include <array>
#include <string>

#include "cli/options/options.hpp"
#include "cli/options/shared.hpp"
#include "text/format.hpp"
#include "text/parse.hpp"
#include "trace/read/reader.hpp"

namespace fpgacm::cli {

inline Result<trace::WordOrder> parse_word_order(std::string_view text) {
  const auto chosen = text::parse_choice(text, std::to_array<std::string_view>({"big", "little"}));
  if (!chosen) return chosen.error();
  return *chosen == 0 ? trace::WordOrder::kBig : trace::WordOrder::kLittle;
}

struct TraceOptions {
  void declare(Options& options) {
    options.required(
        {"FILE", "", "A capture, a bus as CSV, hex text or decode's JSON; - for standard input"},
        path, parse_name);
    options.uses("FILE", path, FileUse::kReads);
    options.value(
        {"--format", "NAME", "What FILE is: auto (default), pcap, json, csv, hex, decimal or log"},
        read.format, trace::parse_format);
    options.value({"--word-order", "ORDER", "Of words wider than a byte: big or little"},
                  read.word_order, parse_word_order);
  }

  [[nodiscard]] Result<trace::Reader> open() const { return trace::Reader::open(path, read); }

  std::string path;
  trace::ReadOptions read;
};

}  // namespace fpgacm::cli
