#include "recording/read/file_story.hpp"

#include <algorithm>
#include <filesystem>

#include "judge/finding.hpp"
#include "recording/files.hpp"
#include "recording/index/reader.hpp"
#include "text/format.hpp"

namespace fpgacm::recording {
namespace {

/// Gives how far the data is synced. Those lines are not kept, since there are two a second.
std::uint64_t read_lines(IndexReader& index, FileStory& story) {
  std::uint64_t synced = 0;
  while (std::optional<IndexLine> line = index.next()) {
    story.file.ended = line->time;
    story.told_size = line->file_offset;
    if (std::holds_alternative<SyncedLine>(line->what)) {
      synced = line->file_offset;
    } else if (const auto* header = std::get_if<FileLine>(&line->what)) {
      story.header = *header;
      story.file.began = line->time;
      story.file.wait = header->wait;
    } else if (const auto* end = std::get_if<EndLine>(&line->what)) {
      story.file.end = end->end;
      story.file.cause = end->cause;
    } else if (!std::holds_alternative<std::monostate>(line->what)) {
      const auto* connected = std::get_if<ConnectedLine>(&line->what);
      story.file.has_frames |= connected != nullptr && connected->board.has_frames;
      story.events.push_back(std::move(*line));
    }
  }
  return synced;
}

void judge_end(FileStory& story, bool index_is_sound) {
  const RunFile& file = story.file;
  const std::string name = named(file.path);
  const std::string trust = fmt::format(
      "trust ends at byte {}{}", file.size,
      file.untrusted > 0 ? ", with " + judge::counted(file.untrusted, "byte") + " behind it" : "");
  if (file.end == RunFile::End::kFailed)
    story.problems.push_back(fmt::format("the run failed in {}{}: {}", name,
                                         story.told_size + file.untrusted == 0
                                             ? ", which is empty and may be removed with its index"
                                             : "",
                                         text::escape(file.cause)));
  if (file.end == RunFile::End::kOpen) {
    story.problems.push_back(fmt::format("{} is still being written: {}", name, trust));
  } else if (file.end == RunFile::End::kUnknown) {
    story.problems.push_back(fmt::format(
        "{} has no end{}: {}", name,
        index_is_sound ? ", so its recorder was killed or lost power, or its index was cut" : "",
        trust));
  } else if (file.untrusted > 0) {
    story.problems.push_back(fmt::format("{} is longer than was recorded: {}", name, trust));
  }
}

}  // namespace

std::string named(const std::string& path) { return "'" + text::escape(path) + "'"; }

Result<FileStory> read_story(const std::string& data_path) {
  FileStory story{{.path = data_path}};
  RunFile& file = story.file;
  const std::string index_path = index_name_for(data_path);
  std::error_code no_data;
  std::error_code no_index;
  file.has_index = std::filesystem::exists(index_path, no_index);
  if (!file.has_index) {
    const std::uint64_t size = std::filesystem::file_size(data_path, no_data);
    story.told_size = file.size = no_data ? 0 : size;
    story.problems.push_back(named(data_path) +
                             " has no index, so nothing tells if it is whole; a transfer of known "
                             "length that succeeded leaves none");
    return story;
  }
  // In this order, so that a recorder which goes on meanwhile does not look killed or cut short.
  const bool is_open = is_being_written(data_path);
  IndexReader index{index_path};
  const std::uint64_t synced = read_lines(index, story);
  const std::uint64_t size = std::filesystem::file_size(data_path, no_data);
  if (index.fault() && index.fault()->code == ErrorCode::kUnsupported) return *index.fault();
  if (index.fault()) story.problems.push_back(index.fault()->cause);
  if (is_open && file.end == RunFile::End::kUnknown) file.end = RunFile::End::kOpen;
  file.size = no_data ? 0 : std::min(size, synced);
  file.untrusted = no_data ? 0 : size - file.size;
  if (no_data) {
    story.problems.push_back(fmt::format("{} is missing: {}", named(data_path), no_data.message()));
  } else if (size < synced) {
    story.problems.push_back(
        fmt::format("{} has been cut to {} of its {} bytes", named(data_path), size, synced));
  }
  judge_end(story, !index.fault());
  return story;
}

}  // namespace fpgacm::recording
