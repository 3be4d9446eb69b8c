#include "recording/read/run_builder.hpp"

#include <algorithm>
#include <map>
#include <tuple>

#include "judge/finding.hpp"
#include "text/format.hpp"

namespace fpgacm::recording {
namespace {

class RunBuilder {
 public:
  explicit RunBuilder(bool is_whole_folder) : is_whole_folder_(is_whole_folder) {}

  void add(FileStory story) {
    if (story.header && last_ && story.header->run == last_->run &&
        story.header->number == last_->number) {
      return run_.problems.push_back(fmt::format("{} is a copy of {}, and is left out",
                                                 named(story.file.path),
                                                 named(run_.files.back().path)));
    }
    if (story.header && last_ && story.header->run != last_->run) end_recorder();
    if (!is_whole_folder_ && story.is_one_of_several()) run_.part = story.header->number;
    run_.files.push_back(std::move(story.file));
    std::ranges::move(story.problems, std::back_inserter(run_.problems));
    at_ = 0;
    time_ = run_.files.back().began;
    if (story.header) {
      follow_last_file(*story.header);
    } else {
      offset_ = connection_offset_ = 0;
    }
    for (const IndexLine& line : story.events) take(line);
    time_ = run_.files.back().ended;
    advance_to(story.told_size);
  }

  Run finish() {
    if (last_) end_recorder();
    return std::move(run_);
  }

 private:
  [[nodiscard]] RunPlace here() const {
    return {run_.files.size() - 1, std::min(at_, run_.files.back().size)};
  }

  void note(Gap gap) { run_.gaps.push_back({std::move(gap), here(), time_}); }

  void end_recorder() {
    if (is_whole_folder_ && run_.files.back().end == RunFile::End::kRotated)
      run_.problems.push_back("the file after " + named(run_.files.back().path) + " is missing");
  }

  void follow_last_file(const FileLine& header) {
    const bool goes_on = last_ && last_->run == header.run;
    if (last_ && !goes_on) note({Gap::Cause::kBreak, offset_, 0, "the recorder was started again"});
    if (!goes_on) offset_ = connection_number_ = connection_offset_ = 0;
    const std::uint64_t expected = goes_on ? last_->number + 1 : 0;
    if (is_whole_folder_ && header.number > expected) {
      run_.problems.push_back(fmt::format(
          "{} missing before {}",
          header.number == expected + 1 ? "1 file is"
                                        : fmt::format("{} files are", header.number - expected),
          named(run_.files.back().path)));
    }
    if (is_whole_folder_ && header.offset > offset_) {
      note({Gap::Cause::kLost, offset_, header.offset - offset_,
            "no index that is here vouches for these bytes"});
    }
    offset_ = header.offset;
    run_.peer = header.peer;
    last_ = header;
  }

  void take(const IndexLine& line) {
    time_ = line.time;
    advance_to(line.file_offset);
    if (const auto* gap = std::get_if<Gap>(&line.what)) {
      note(*gap);
      offset_ = std::max(offset_, gap->offset + gap->length);
    } else if (const auto* connected = std::get_if<ConnectedLine>(&line.what)) {
      take(*connected);
    }
  }

  void take(const ConnectedLine& line) {
    const bool is_known = line.number == connection_number_ && !run_.connections.empty();
    const RunPlace place = is_known ? run_.connections.back().place : here();
    if (!is_known) run_.connections.emplace_back();
    run_.connections.back() = line.board;
    run_.connections.back().place = place;
    connection_number_ = line.number;
    connection_offset_ = line.offset;
  }

  void advance_to(std::uint64_t file_offset) {
    const std::uint64_t trusted = run_.files.back().size;
    if (const std::uint64_t end = std::min(file_offset, trusted); end > at_) {
      run_.pieces.push_back({here(), end - at_,
                             std::max<std::size_t>(run_.connections.size(), 1) - 1,
                             offset_ - std::min(offset_, connection_offset_)});
      offset_ += end - std::exchange(at_, end);
    }
    if (file_offset == at_) return;
    note({Gap::Cause::kLost, offset_, file_offset - at_, "the file or its index was cut short"});
    offset_ += file_offset - std::exchange(at_, file_offset);
  }

  const bool is_whole_folder_;
  Run run_;
  std::optional<FileLine> last_;
  std::uint64_t at_ = 0;      ///< In the last file.
  std::uint64_t offset_ = 0;  ///< In the stream.
  UtcTime time_{};
  std::uint64_t connection_number_ = 0;
  std::uint64_t connection_offset_ = 0;
};

/// A recorder's files go by their numbers, since the clock may step.
void sort_by_time(std::vector<FileStory>& stories) {
  std::map<std::string, UtcTime> starts;
  for (FileStory& story : stories) {
    if (!story.header) continue;
    UtcTime& start = starts.try_emplace(story.header->run, story.file.began).first->second;
    start = std::min(start, story.file.began);
  }
  const FileLine none;
  std::ranges::sort(stories, {}, [&](const FileStory& story) {
    const FileLine& header = story.header ? *story.header : none;
    return std::tie(starts[header.run], header.run, header.number, story.file.path);
  });
}

}  // namespace

Run join_stories(std::vector<FileStory> stories, bool is_whole_folder) {
  sort_by_time(stories);
  RunBuilder builder{is_whole_folder};
  for (FileStory& story : stories) builder.add(std::move(story));
  return builder.finish();
}

}  // namespace fpgacm::recording
