// All that a Reader makes of some bytes.
#pragma once

#include <gmock/gmock.h>

#include <string>
#include <vector>

#include "support/contents.hpp"
#include "support/traces.hpp"
#include "text/format.hpp"
#include "tools/trace/printer.hpp"
#include "tools/trace/read/reader.hpp"

namespace fpgacm::trace {

using test::contents_of;
using Lines = std::vector<std::string>;

inline Bytes as_bytes(const std::string& text) {
  return {reinterpret_cast<const std::uint8_t*>(text.data()), text.size()};
}

struct ReadBack {
  explicit ReadBack(const std::string& file, const ReadOptions& options = {}) {
    auto reader = Reader::open(as_bytes(file), options);
    if (!reader) {
      error = to_string(reader.error());
      return;
    }
    Printer as_json{Printer::Style::kJson};
    Printer as_fields{Printer::Style::kFields};
    while (const Message* message = reader->next()) {
      ++packets;
      if (!message->is_mad()) continue;
      mads.push_back(text::hex(message->packet.payload));
      framed.push_back(fmt::format("{} {} {} {}", source_of(*message), destination_of(*message),
                                   name_of(message->icrc), mads.back()));
      times.push_back(message->time.value_or(kNever).count());
      as_json.print(*message, json);
      as_fields.print(*message, words);
    }
    tally = reader->tally();
    if (const auto outcome = reader->outcome(); !outcome) error = to_string(outcome.error());
  }

  Lines mads;
  Lines framed;  ///< With their addresses and ICRC verdicts.
  std::vector<std::int64_t> times;
  std::size_t packets = 0;
  std::string json;
  std::string words;
  Tally tally;
  std::string error;
};

inline std::string linux_capture(const char* name) {
  return contents_of(test::linux_traces() / name);
}

}  // namespace fpgacm::trace
