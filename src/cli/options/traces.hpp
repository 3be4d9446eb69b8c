// FILE, --format and --word-order, for the commands that read a trace.
#pragma once

#include <string>

#include "cli/options/options.hpp"
#include "cli/options/shared.hpp"
#include "text/format.hpp"
#include "text/parse.hpp"
#include "tools/trace/read/reader.hpp"

namespace fpgacm::cli {

inline Choice<trace::WordOrder> word_orders() {
  return {{"big", trace::WordOrder::kBig}, {"little", trace::WordOrder::kLittle}};
}

inline Choice<trace::Format> trace_formats() {
  Choice<trace::Format> all;
  for (const std::string_view name : trace::kFormatNames) all.add(name, *trace::parse_format(name));
  return all;
}

struct TraceOptions {
  void declare(Options& options) {
    options.required(
        {"FILE", "",
         "A capture, a bus as CSV or VCD, hex text or decode's JSON; - for standard input"},
        path, parse_name);
    options.uses("FILE", path, FileUse::kReads);
    options.value({"--format", "NAME",
                   "What FILE is: auto (default), pcap, json, csv, vcd, hex, decimal or log"},
                  read.format, trace_formats());
    options.value({"--word-order", "ORDER", "Of words wider than a byte: big or little"},
                  read.word_order, word_orders());
    options.repeated(
        {"--bus", "NAME", "In a CSV or VCD, read the bus with this in its name; may be repeated"},
        read.buses, parse_name);
    options.value({"--clock", "NAME", "In a VCD, the buses' clock, or none for a sample a step"},
                  read.clock, parse_name);
  }

  [[nodiscard]] Result<trace::Reader> open() const { return trace::Reader::open(path, read); }

  std::string path;
  trace::ReadOptions read;
};

}  // namespace fpgacm::cli
