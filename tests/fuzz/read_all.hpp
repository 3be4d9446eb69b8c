// Drives one of the trace parsers, and checks what must hold whatever the input.
#pragma once

#include <algorithm>
#include <string>

#include "tape.hpp"
#include "trace/explain/explainer.hpp"
#include "trace/explain/report/words.hpp"
#include "trace/json_trace.hpp"
#include "trace/printer.hpp"
#include "trace/read/source.hpp"

namespace fpgacm::fuzz {

inline void require_plain(const std::string& text) {
  require(std::all_of(text.begin(), text.end(),
                      [](char c) { return c == '\n' || (c >= ' ' && c <= '~'); }));
}

/// For a Reader or a Source.
inline void read_all(auto& reader) {
  constexpr int kMostPrinted = 2;  // Printing takes far longer than parsing.
  trace::Printer printer{trace::Printer::Style::kFields};
  std::string words;
  int printed = 0;
  trace::Explainer explainer{[&](const trace::Story& story) { words += words_of(story); }};
  while (const trace::Message* message = reader.next()) {
    if (message->is_mad() && printed++ < kMostPrinted) printer.print(*message, words);
    explainer.feed(*message);
  }
  explainer.finish();
  if (const auto outcome = reader.outcome(); !outcome) words += outcome.error().cause;
  require_plain(words);
}

}  // namespace fpgacm::fuzz
