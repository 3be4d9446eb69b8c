#include "recording/read/partial_files.hpp"

#include <algorithm>
#include <cctype>
#include <climits>
#include <string_view>

#include "recording/files.hpp"
#include "recording/index/reader.hpp"
#include "text/format.hpp"
#include "text/utf8.hpp"

namespace fpgacm::recording {
namespace {

/// As `unique_name_for` makes it, with an X for each hex digit.
constexpr std::string_view kPartialSuffix = ".XXXXXXXX.partial";

bool has_partial_suffix(std::string_view name) {
  const auto fits = [](unsigned char found, unsigned char wanted) {
    return wanted == 'X' ? std::isxdigit(found) != 0 : found == wanted;
  };
  return name.size() > kPartialSuffix.size() &&
         std::ranges::equal(name.substr(name.size() - kPartialSuffix.size()), kPartialSuffix, fits);
}

// By the indexes where both have one, since a copy may lose the files' own times.
bool is_newer(const std::string& partial, const FileStory& story) {
  const std::optional<IndexLine> first = IndexReader{index_name_for(partial)}.next();
  if (first && story.header) return first->time > story.file.ended;
  std::error_code gone;
  return std::filesystem::last_write_time(partial, gone) >
         std::filesystem::last_write_time(story.file.path, gone);
}

}  // namespace

const PartialFiles::Names& PartialFiles::names_in(const std::filesystem::path& folder) {
  const auto [known, is_new] = folders_.try_emplace(folder);
  if (!is_new) return known->second;
  std::error_code failure;
  for (std::filesystem::directory_iterator entry{folder.empty() ? "." : folder, failure}, end;
       !failure && entry != end; entry.increment(failure)) {
    const std::string name = entry->path().filename();
    if (has_partial_suffix(name))
      known->second.emplace(name.substr(0, name.size() - kPartialSuffix.size()), name);
  }
  return known->second;
}

void PartialFiles::report_newer(FileStory& story) {
  if (story.is_one_of_several()) return;  // It is named by its time, and its folder may be vast.
  const std::filesystem::path data = follow_links(story.file.path);
  const std::string stem{text::cut(data.filename().native(), NAME_MAX - kPartialSuffix.size())};
  for (auto [each, end] = names_in(data.parent_path()).equal_range(stem); each != end; ++each) {
    const std::string partial = data.parent_path() / each->second;
    if (!is_newer(partial, story)) continue;
    story.problems.push_back(
        fmt::format("{} is of an earlier run: a later one has not replaced it, and is in {}",
                    named(story.file.path), named(partial)));
  }
}

}  // namespace fpgacm::recording
