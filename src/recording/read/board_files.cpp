#include "recording/read/board_files.hpp"

#include <algorithm>
#include <iterator>
#include <utility>

#include "recording/read/run_builder.hpp"

namespace fpgacm::recording {

bool BoardFiles::Group::is_continued_by(const Group& other) const {
  if (peer != other.peer) return false;
  bool shares_run = false;
  for (const auto& [run, theirs] : other.numbers) {
    const auto ours = numbers.find(run);
    if (ours == numbers.end()) continue;
    if (std::ranges::any_of(theirs,
                            [&](std::uint64_t each) { return ours->second.contains(each); }))
      return false;
    shares_run = true;
  }
  return shares_run;
}

void BoardFiles::Group::absorb(Group other) {
  std::ranges::move(other.stories, std::back_inserter(stories));
  for (auto& [run, theirs] : other.numbers) numbers[run].merge(theirs);
  is_whole_folder = true;
}

Result<> BoardFiles::add(const DataPaths& paths, bool is_whole_folder) {
  std::map<std::string, Group> by_peer;
  for (const std::string& path : paths) {
    Result<FileStory> story = read_story(path);
    if (!story) return story.error();
    partials_.report_newer(*story);
    const std::string peer = story->header ? story->header->peer : "";
    Group& group = by_peer[peer];
    group.peer = peer;
    group.is_whole_folder = is_whole_folder;
    if (story->header) group.numbers[story->header->run].insert(story->header->number);
    group.stories.push_back(std::move(*story));
  }
  auto unclaimed = by_peer.extract("");
  for (auto& [peer, group] : by_peer) join(std::move(group));
  if (unclaimed) groups_.push_back(std::move(unclaimed.mapped()));
  return {};
}

// It may link several groups, each by another recorder.
void BoardFiles::join(Group group) {
  for (auto earlier = groups_.begin(); earlier != groups_.end();) {
    if (earlier->is_continued_by(group)) {
      earlier->absorb(std::move(group));
      group = std::move(*earlier);
      earlier = groups_.erase(earlier);
    } else {
      ++earlier;
    }
  }
  groups_.push_back(std::move(group));
}

std::vector<Run> BoardFiles::take_runs() {
  std::vector<Run> runs;
  runs.reserve(groups_.size());
  for (Group& group : std::exchange(groups_, {}))
    runs.push_back(join_stories(std::move(group.stories), group.is_whole_folder));
  return runs;
}

}  // namespace fpgacm::recording
