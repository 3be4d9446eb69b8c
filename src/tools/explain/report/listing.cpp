#include "tools/explain/report/listing.hpp"

#include <algorithm>
#include <cerrno>

#include "text/format.hpp"
#include "tools/explain/report/words.hpp"

namespace fpgacm::trace {

void Listing::add(const Story& story, std::uint64_t frames) {
  if (frames <= kLongTrace) return waiting_.push_back(story);
  write_waiting(/*is_long=*/true);
  write(story, /*is_long=*/true);
}

void Listing::write_waiting(bool is_long) {
  for (const Story& story : std::exchange(waiting_, {})) write(story, is_long);
}

void Listing::write(const Story& story, bool is_long) {
  const bool in_full = !is_long || all_in_full_ || story.faults() > 0 ||
                       story.kind == Story::Kind::kOtherTraffic ||
                       (story.kind != Story::Kind::kQueuePair && ladders_++ < kLaddersKept);
  const std::string words = in_full ? words_of(story) : in_brief(story);
  if (last_ == Last::kBlock || (last_ == Last::kLine && in_full)) text_ += '\n';
  last_ = words.find('\n') == std::string::npos ? Last::kLine : Last::kBlock;
  text_.append(words) += '\n';
  if (text_.size() > kMostInMemory) spill();
}

// Each kind of note is spelt out once.
std::string Listing::in_brief(const Story& story) {
  std::string words = line_of(story);
  for (const Finding& note : story.findings) {
    if (notes_told_.insert(note.code).second) words += '\n' + words_of(note);
  }
  return words;
}

void Listing::spill() {
  if (!file_ && !prints_at_once_) {
    file_.reset(std::tmpfile());
    // With a buffer, a write that fails could lose those before it.
    if (file_ && std::setvbuf(file_.get(), nullptr, _IONBF, 0) != 0) file_.reset();
  }
  if (file_ && std::fwrite(text_.data(), text_.size(), 1, file_.get()) == 1) {
    spilled_ += text_.size();
  } else {
    if (file_) health_ = print_spilled();
    prints_at_once_ = true;
    print_(text_);
  }
  text_.clear();
}

Result<> Listing::print_spilled() {
  const auto file = std::move(file_);
  if (!file) return {};
  std::string part;
  bool is_sound = std::fseek(file.get(), 0, SEEK_SET) == 0;
  for (; is_sound && spilled_ > 0; spilled_ -= part.size()) {
    part.resize(std::min<std::uint64_t>(spilled_, kMostInMemory));
    is_sound = std::fread(part.data(), part.size(), 1, file.get()) == 1;
    if (is_sound) print_(part);
  }
  if (is_sound) return {};
  return text::system_error("cannot read the report back from its temporary file", errno);
}

Result<> Listing::finish(const std::string& summary, std::uint64_t frames) {
  const bool is_long = frames > kLongTrace;
  write_waiting(is_long);
  if (prints_at_once_) {
    print_(text_ + '\n' + summary + '\n');
    return health_;
  }
  if (is_long && last_ != Last::kNothing) print_(summary + "\n\n");
  if (auto printed = print_spilled(); !printed) return printed;
  print_(text_);
  return {};
}

}  // namespace fpgacm::trace
