// Drives one of the trace parsers, and checks what must hold whatever the input.
#pragma once

#include <algorithm>
#include <string>

#include "tape.hpp"
#include "text/utf8.hpp"
#include "tools/explain/explainer.hpp"
#include "tools/explain/report/words.hpp"
#include "tools/trace/json_trace.hpp"
#include "tools/trace/printer.hpp"
#include "tools/trace/read/source.hpp"

namespace fpgacm::fuzz {

inline void require_plain(std::string lines) {
  std::ranges::replace(lines, '\n', ' ');
  require(text::is_plain(lines));
}

/// For a Reader or a Source.
inline void read_all(auto& reader) {
  constexpr int kMostPrinted = 2;  // Printing takes far longer than parsing.
  trace::Printer printer{trace::Printer::Style::kFields};
  std::string words;
  int printed = 0;
  trace::Explainer explainer{[&](const trace::Story& story) { words += words_of(story); }};
  while (const trace::Message* message = reader.next()) {
    if ((message->is_mad() || message->is_smp()) && printed++ < kMostPrinted)
      printer.print(*message, words);
    explainer.feed(*message);
  }
  explainer.finish();
  if (const auto outcome = reader.outcome(); !outcome) words += outcome.error().cause;
  require_plain(words);
}

}  // namespace fpgacm::fuzz
